#include "collectors/cupti/trace_probe.h"

namespace warptally::cupti {
namespace {

using namespace std::chrono_literals;
using Need = TimingWindows::Need;
using Turn = TimingWindows::Turn;

constexpr uint32_t kLaunchesPerLook = 64;
constexpr uint32_t kLaunchesPerCheck = 1024;
thread_local uint32_t launches = 0;
thread_local uint32_t timed_launches = 0;

Need need_of(const LaunchCall& call) {
  if (call.kind != CallKind::Launch) return Need::Nodes;
  if (!call.choice.selected) return Need::None;
  return call.choice.series->timing_need();
}

}  // namespace

TraceProbe::TraceProbe(const Shared& shared, LaunchGate& gate, const std::atomic<bool>& capturing,
                       TimingJoin::PartSink on_part)
    : Probe(shared, {.can_be_given_up = true, .needs_profiler = false}),
      gate_(gate),
      capturing_(capturing),
      timing_(pipeline_.recorder, std::move(on_part)),
      activity_(
          api_, pipeline_.recorder, [this](std::span<const KernelRun> runs) { timing_.add(runs); },
          [this] {
            const Phase phase = pipeline_.phase;
            return ActivityTrace::Wanted{phase != Phase::Delayed && (!windows_ || windows_->current() != 0),
                                         phase == Phase::Recording && pipeline_.selector.filter.is_started()};
          }) {
  if (plan_.is_paced) windows_.emplace(pipeline_.selector.ledger, pipeline_.settings.seed);
}

void TraceProbe::count_launch() {
  if (++launches % kLaunchesPerLook == 0) counters_.note_launches(kLaunchesPerLook, gate_.is_shared());
}

bool TraceProbe::begin_quiet() {
  if (!windows_ || !gate_.try_enter()) return false;
  const bool is_gap = windows_->is_gap(steady_ns());
  is_gap ? count_launch() : gate_.leave();
  return is_gap;
}

Reason TraceProbe::begin(LaunchCall& call) {
  gate_.enter();
  if (windows_ && pipeline_.phase == Phase::Recording) follow_windows(call);
  if (windows_ && windows_->current() == 0) call.launch.untimed = why::between_windows;
  return why::none;
}

void TraceProbe::follow_windows(LaunchCall& call) {
  count_launch();
  const Need need = need_of(call);
  if (const Turn turn = windows_->next(need, call.seen_ns); turn != Turn::None) {
    gate_.leave();
    auto exclusive = gate_.lock();
    turn_window(turn, need, exclusive);
    exclusive.enter();
  }
  call.launch.window = windows_->current();
  if (call.launch.window != 0 && call.choice.series != nullptr) call.choice.series->note_traced();
}

// Tracing changes while no launch call is under way, so that each launch knows whether it is traced. Only a
// launch that must be timed opens a window regardless.
void TraceProbe::turn_window(Turn turn, Need need, LaunchGate::Exclusive& exclusive) try {
  const bool is_alone = exclusive.close(2ms);
  if (turn == Turn::Open && !is_alone && need == Need::None) return windows_->postpone(steady_ns());
  if (turn == Turn::Close && (!is_alone || capturing_)) return windows_->extend();
  if (turn == Turn::Open ? windows_->open(need, steady_ns()) : windows_->close(steady_ns()))
    activity_.follow();
} catch (const VendorError& error) {
  pipeline_.recorder.notify(why::collection_failed, error.what());
}

void TraceProbe::expect_graph() {
  if (!windows_) return;
  auto exclusive = gate_.lock();
  turn_window(Turn::Open, Need::Nodes, exclusive);
}

void TraceProbe::end(LaunchCall& call, bool launched) {
  gate_.leave();
  if (!launched) return;
  expect(call);
  if (++timed_launches % kLaunchesPerCheck != 0 || !ActivityTrace::is_behind() || capturing_) return;
  activity_.flush(false);
  if (timing_.waiting() > TimingJoin::kMostWaiting / 2) force_trace(*call.function.context);
}

// A record that CUPTI never completes keeps all later ones back. Forcing them out loses the times of work
// that has not ended, so that is awaited first.
void TraceProbe::force_trace(Context& context) {
  auto exclusive = gate_.lock();
  if (capturing_ || !exclusive.close(plan_.patience.other_launches)) return;
  context.drain(plan_.patience.earlier_work);
  activity_.flush(true);
  if (timing_.waiting() > TimingJoin::kMostWaiting / 2) timing_.give_up();  // they were lost
}

void TraceProbe::expect(LaunchCall& call, std::shared_ptr<const SampledReplay> samples) {
  if (pipeline_.phase == Phase::Delayed && !call.admitted) return;
  const bool has_parts = call.kind != CallKind::Launch;
  call.launch.host_ns = call.host_ns;
  if (call.launch.untimed == why::between_windows) {
    if (call.choice.selected) pipeline_.recorder.submit(std::move(call.launch));
    return;
  }
  timing_.expect({call.correlation, has_parts, has_parts ? call.admitted : call.choice.selected,
                  std::move(call.launch), std::move(samples)});
}

}  // namespace warptally::cupti
