#include "collectors/cupti/standby.h"

#include <algorithm>
#include <set>
#include <utility>

#include "collectors/cupti/earlier_captures.h"
#include "collectors/cupti/pc_sampler.h"
#include "collectors/cupti/session.h"
#include "collectors/driver/calls.h"
#include "collectors/driver/marks.h"
#include "collectors/launch/barrier.h"
#include "collectors/launch/callback_target.h"
#include "collectors/launch/engine.h"
#include "core/support/clock.h"

namespace warptally::cupti::standby {
namespace {

using namespace std::chrono_literals;

constexpr auto kForLock = 2s;

class Standby {
 public:
  explicit Standby(const Api& api) : api_(api) {}

  void subscribe(bool is_first);
  // False while a first launch may still be running, or a callback is.
  bool unsubscribe();
  void context_ending(CUcontext context);
  void on_call(const WatchedCall& watched, const CUpti_CallbackData& data);

 private:
  void enter_launch(CUgraphExec graph, CUcontext context);
  void leave_launch(CUcontext context, CUstream stream);
  bool is_any_running();

  const Api& api_;
  Session session_{api_};
  // A first launch holds it throughout, since disabling the sampler breaks any capture.
  std::mutex mutex_;
  std::set<CUgraphExec> unlaunched_;
  std::optional<PcSampler> sampler_;
  std::map<CUcontext, Marks> first_launches_;
  std::atomic<int> captures_ = 0;  // that may be open
};

std::atomic<Standby*> the_standby = nullptr;
CallbackTarget<Standby> the_subscriber;
thread_local bool is_in_first_launch = false;

void CUPTIAPI callback(void* /*unused*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (inside_warptally) return;
  the_subscriber.visit([&](Standby& standby) {
    barrier(nullptr, [&] {
      if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        standby.context_ending(static_cast<const CUpti_ResourceData*>(data)->context);
      if (const WatchedCall* watched = domain == CUPTI_CB_DOMAIN_DRIVER_API ? find_watched_call(id) : nullptr)
        standby.on_call(*watched, *static_cast<const CUpti_CallbackData*>(data));
    });
  });
}

void Standby::subscribe(bool is_first) {
  if (session_.is_open()) return;
  captures_ = is_first ? 0 : 1;
  the_subscriber.set(this);
  session_.open(callback, Session::Calls::OfGraphs);
  if (!is_first && earlier_captures::are_ruled_out(api_, Driver::load())) --captures_;
}

bool Standby::is_any_running() {
  const Driver& driver = Driver::load();
  return std::ranges::any_of(first_launches_, [&](auto& each) {
    if (each.second.empty()) return false;
    const InContext current(driver, each.first);
    return each.second.is_pending(Marks::Kind::Work);
  });
}

bool Standby::unsubscribe() {
  if (const auto lock = lock_within(mutex_, kForLock); lock && session_.is_open()) {
    if (is_any_running()) return false;
    first_launches_.clear();  // we will not hear of their contexts' ends
    if (captures_ == 0) earlier_captures::note_none(api_, Driver::load());
    session_.mute();
  }
  return !session_.is_muted() || session_.close([] { return the_subscriber.withdraw(); });
}

void Standby::context_ending(CUcontext context) {
  if (const auto lock = lock_within(mutex_, kForLock)) first_launches_.erase(context);
}

void Standby::on_call(const WatchedCall& watched, const CUpti_CallbackData& data) {
  const CallArguments arguments = watched.arguments(data.functionParams);
  const bool entering = data.callbackSite == CUPTI_API_ENTER;
  if (watched.kind == CallKind::GraphLaunch)
    return entering ? enter_launch(*arguments.exec, data.context)
                    : leave_launch(data.context, arguments.stream);
  const bool succeeded = !entering && *static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS;
  if (watched.kind == CallKind::BeginCapture && !succeeded) captures_ += entering ? 1 : -1;
  if (watched.kind == CallKind::EndCapture && succeeded) --captures_;
  const auto lock = lock_within(mutex_, kForLock);
  if (!lock || !succeeded) return;
  if (watched.kind == CallKind::GraphChange && arguments.is_whole_graph) unlaunched_.insert(*arguments.exec);
  if (watched.kind == CallKind::GraphDestroy) unlaunched_.erase(*arguments.exec);
}

void Standby::enter_launch(CUgraphExec graph, CUcontext context) {
  auto lock = lock_within(mutex_, kForLock);
  if (!lock || !session_.is_open() || unlaunched_.erase(graph) == 0 || captures_ != 0) return;
  sampler_.emplace(api_, context, PcSampler::kLongestPower);
  is_in_first_launch = true;
  std::ignore = lock.release();
}

void Standby::leave_launch(CUcontext context, CUstream stream) {
  if (!std::exchange(is_in_first_launch, false)) return;
  const std::lock_guard lock(mutex_, std::adopt_lock);
  sampler_.reset();
  first_launches_.try_emplace(context, Driver::load()).first->second.put_behind(stream, Marks::Kind::Work);
}

}  // namespace

void begin(const Api& api) {
  the_standby = new Standby(api);  // never destroyed: callbacks outlive static objects
  the_standby.load()->subscribe(true);
}

void give_way() {
  Standby* standby = the_standby;
  bool is_free = true;
  if (standby != nullptr)
    barrier(nullptr, [&] { is_free = poll_until(1s, [&] { return standby->unsubscribe(); }); });
  if (!is_free) throw EngineUnavailable(why::first_replay, "A graph's first replay has not ended");
}

void resume() {
  if (Standby* standby = the_standby) barrier(nullptr, [&] { standby->subscribe(false); });
}

}  // namespace warptally::cupti::standby
