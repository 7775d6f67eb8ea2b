#include "collectors/cupti/pacing.h"

namespace warptally::cupti {
namespace {

using Need = TimingWindows::Need;
using Turn = TimingWindows::Turn;

constexpr uint32_t kLaunchesPerLook = 64;
thread_local uint32_t launches = 0;

Need need_of(const LaunchCall& call) {
  if (call.kind != CallKind::Launch) return Need::Nodes;
  if (!call.choice.selected) return Need::None;
  return call.choice.series->timing_need();
}

}  // namespace

bool Pacing::applies_to(const Settings& settings) {
  return settings.sample.kind == SamplePolicy::Auto && settings.overhead_percent < 100 && !settings.trace &&
         !settings.metrics.empty() && !settings.metrics.is_bounds();
}

// Timing may take half of the budget. Measuring gets what it leaves.
Pacing::Pacing(const Pipeline& pipeline, ActivityTrace& trace, Counting& counting,
               const std::atomic<bool>& capturing)
    : sampler_(pipeline.selector.sampler),
      trace_(trace),
      counting_(counting),
      capturing_(capturing),
      windows_(pipeline.settings.overhead_percent / 2, pipeline.settings.seed, steady_ns(),
               [this](double ns) { sampler_.spend(ns); }) {}

void Pacing::open(Need need) {
  if (windows_.open(need, steady_ns())) trace_.follow();
}

void Pacing::count_launch() {
  if (++launches % kLaunchesPerLook == 0) lease_.note_launches(kLaunchesPerLook, counting_.has_company());
}

bool Pacing::begin_quiet() {
  if (!counting_.try_begin_plain()) return false;
  if (!windows_.is_gap(steady_ns())) return counting_.end_plain(), false;
  count_launch();
  return true;
}

// Tracing changes while no launch call is under way, so that each launch knows whether it is traced. Only a
// launch that must be timed opens a window regardless.
void Pacing::before_plain(LaunchCall& call) {
  count_launch();
  const Need need = need_of(call);
  if (const Turn turn = windows_.next(need, call.seen_ns); turn != Turn::None) {
    counting_.end_plain();
    counting_.between_launches(
        [&](bool is_alone) {
          if (turn == Turn::Open)
            return is_alone || need >= Need::Time ? open(need) : windows_.postpone(steady_ns());
          if (!is_alone || capturing_) return windows_.extend();
          if (windows_.close(steady_ns())) trace_.follow();
        },
        true);
  }
  call.launch.window = windows_.current();
  if (call.launch.window != 0 && call.choice.series != nullptr) call.choice.series->note_traced();
}

void Pacing::expect_graph() {
  counting_.between_launches([&](bool /*is_alone*/) { open(Need::Nodes); }, false);
}

Reason Pacing::with_counters(const std::function<Reason()>& begin) {
  const uint64_t set_up_ns = counting_.costs.set_up;
  const Reason obstacle = begin();
  const std::lock_guard lock(lease_mutex_);
  if (!counting_.is_suspended()) hold(counting_.costs.set_up - set_up_ns);
  return obstacle;
}

void Pacing::hold(uint64_t taking_ns) {
  lease_.begin(steady_ns());
  if (is_resting_.exchange(false)) sampler_.wake(static_cast<double>(taking_ns));
}

void Pacing::rest() {
  sampler_.rest(static_cast<double>(lease_.end()));
  is_resting_ = true;
}

std::unique_lock<std::mutex> Pacing::keep_profiler() {
  std::unique_lock lock(profiler_mutex_);
  hold(0);
  return lock;
}

void Pacing::poll() {
  if (!lease_.is_over(steady_ns())) return;
  const std::unique_lock lock(profiler_mutex_, std::try_to_lock);
  if (!lock) return;
  // Resting comes first, so that no pick takes the counters back at once. If they cannot be let go, the next
  // try is a whole lease later, since it holds the program up.
  rest();
  if (!counting_.suspend()) return hold(0);
  // A launch that was picked earlier may have begun another lease while we waited for it.
  const std::lock_guard leases(lease_mutex_);
  if (counting_.is_suspended()) rest();
}

}  // namespace warptally::cupti
