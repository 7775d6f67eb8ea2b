#include "collectors/cupti/api_timer.h"

#include "core/support/clock.h"
#include "core/support/threads.h"

namespace warptally::cupti {
namespace {

struct OuterCall {
  int depth;
  uint64_t start_ns;    // since the epoch
  uint64_t entered_ns;  // on the steady clock, moved later by our own time
  bool spoilt;
  bool wanted;
  uint32_t thread;
  uint64_t era;
};

thread_local OuterCall outer{};
std::atomic<uint64_t> era = 0;

}  // namespace

ApiTimer::ApiTimer(Recorder& recorder, const CUpti_CallbackData& call, bool started)
    : began_ns_(steady_ns()) {
  if (outer.era != era) outer = {.era = era};
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (outer.depth++ != 0) return;
    outer = {1,        epoch_ns(), began_ns_, false, started, outer.thread != 0 ? outer.thread : thread_id(),
             outer.era};
  } else if (outer.depth != 0 && --outer.depth == 0) {  // CUDA's first call began before we subscribed
    const Value ns{static_cast<double>(began_ns_ - outer.entered_ns),
                   outer.spoilt ? why::instrumented : why::none};
    if (outer.wanted) recorder.submit(CallRecord{call.functionName, outer.thread, outer.start_ns, ns});
  }
}

ApiTimer::~ApiTimer() { outer.entered_ns += steady_ns() - began_ns_; }

void ApiTimer::forget_calls() { ++era; }

void ApiTimer::spoil() { outer.spoilt = true; }

}  // namespace warptally::cupti
