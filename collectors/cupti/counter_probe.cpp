#include "collectors/cupti/counter_probe.h"

#include "collectors/cupti/api_timer.h"
#include "collectors/cupti/one_pass.h"

namespace warptally::cupti {

using namespace std::chrono_literals;

Device CounterProbe::schedule(const DeviceFacts& device) {
  auto [metrics, config] = (plan_.gives_bounds ? schedule_one_pass : schedule_all)(
      pipeline_.settings.metrics, target_for(EngineKind::Counters, device),
      [&] { return configure_counters(api_, device.chip); });
  const size_t passes = config->passes();
  if (passes > 1 && pipeline_.settings.replay == Replay::None) counters_.bar(device.index, why::needs_replay);
  configs_[device.index] = std::move(config);
  return {device, metrics, passes};
}

void CounterProbe::note_unloading() {
  launches_at_unload_ = pipeline_.recorder.launches();
  ++unloads_;
}

Reason CounterProbe::obstacle(const LaunchCall& call) {
  const OfContext& state = states_[call.function.context];
  if (state.failure != why::none) return state.failure;
  if (is_stale(state) && !pipeline_.selector.lease.affords_replacing(launches_since_unload()))
    return why::code_unloaded;
  const size_t passes = call.launch.device->passes;
  if (passes <= 1) return why::none;
  return call.function.kernel->has(kPrints) ? why::replay_prints : replay_limit_.obstacle(passes);
}

Reason CounterProbe::begin(LaunchCall& call) {
  OfContext& state = states_[call.function.context];
  state.context = call.function.context;
  if (started_ != &state || is_stale(state)) make_way();
  try {
    if (!state.profiler || is_stale(state)) return make_profiler(state);
    const Stopwatch watch(costs_.switching);
    if (started_ == nullptr) start(state);
    return why::none;
  } catch (const VendorError& error) {
    const Reason reason = fail(state, error);
    make_way();
    return reason;
  }
}

Reason CounterProbe::make_profiler(OfContext& state) {
  const bool replaces = is_stale(state);
  const uint64_t began_ns = steady_ns();
  // A GPU's counters serve one context at a time.
  if (!release(state.context->device)) return why::gpu_busy;
  if (state.failure != why::none) return state.failure;  // in reading the last batch
  const Reason obstacle = counters_.take(*this, state.context->device, [&] {
    CounterConfig& config = *configs_.at(state.context->device);
    state.profiler.reset();  // of a try in vain
    state.unloads = unloads_;
    state.capacity = config.passes() == 1 ? plan_.batch : 1;
    state.profiler = std::make_unique<RangeProfiler>(api_, state.context->handle, config, state.capacity);
    start(state);
  });
  if (replaces)
    pipeline_.selector.lease.note_replacing(static_cast<double>(steady_ns() - began_ns),
                                            launches_since_unload());
  return obstacle;
}

void CounterProbe::start(OfContext& state) {
  started_ = &state;
  trace_.activity().make_way(true);
  state.profiler->start();
}

void CounterProbe::end(LaunchCall& call, bool launched) {
  ApiTimer::spoil();
  costs_.launching += call.host_ns;
  OfContext& state = *started_;
  if (launched) {
    call.launch.untimed = why::instrumented;
    state.batch.push_back(std::move(call.launch));
    has_batch_ = true;
    if (state.batch.size() < state.capacity) return;
  }
  make_way();
  decode(state, launched ? 0 : 1);  // a refused launch may have left a range
}

void CounterProbe::make_way() {
  if (!session_.is_open()) return;
  forget_ended();
  OfContext* state = started_.exchange(nullptr);
  const Stopwatch watch(costs_.switching);
  try {
    if (state != nullptr && state->profiler) {
      const InContext current(driver_, state->context->handle);
      state->profiler->stop();
    }
  } catch (const VendorError& error) {
    fail(*state, error);
  }
  try {
    if (state != nullptr) trace_.activity().make_way(false);
  } catch (const VendorError& error) {
    pipeline_.recorder.notify(why::collection_failed, error.what());
  }
}

bool CounterProbe::release(std::optional<CUdevice> device) {
  forget_ended();
  for (auto& [context, state] : states_) {
    if (!state.profiler || (device && context->device != device)) continue;
    if (state.context->drain(plan_.patience.earlier_work) != why::none) return false;
    decode(state);
    const InContext current(driver_, state.context->handle);
    state.profiler.reset();
  }
  return true;
}

// The profiler must be stopped, the gate closed and the context drained, or decoding could wait for ever.
void CounterProbe::decode(OfContext& state, size_t spare_ranges) try {
  if (!state.profiler || state.batch.size() + spare_ranges == 0) return;
  const Stopwatch watch(costs_.reading);
  const InContext current(driver_, state.context->handle);
  auto ranges = state.profiler->take();
  if (ranges.size() < state.batch.size() || ranges.size() > state.batch.size() + spare_ranges) {
    pipeline_.recorder.notify(why::collection_failed, fmt::format("CUPTI gave {} results for {} launches",
                                                                  ranges.size(), state.batch.size()));
    return hand_over(state, why::collection_failed);
  }
  for (size_t i = 0; i < state.batch.size(); ++i) state.batch[i].inputs = std::move(ranges[i]);
  hand_over(state, why::none);
} catch (const VendorError& error) {
  fail(state, error);
}

Reason CounterProbe::fail(OfContext& state, const VendorError& error) {
  const bool has_faulted = state.context->await(0s) == why::gpu_fault;
  const Reason reason = has_faulted ? why::gpu_fault : counters_.fail(error, "kernels are only timed");
  if (reason != why::counters_busy) state.failure = reason;
  hand_over(state, reason);
  state.profiler.reset();
  return reason;
}

void CounterProbe::hand_over(OfContext& state, Reason unmeasured) {
  for (Launch& launch : state.batch) {
    launch.unmeasured = unmeasured;
    if (on_counted && launch.measured()) on_counted(launch);
    pipeline_.recorder.submit(std::move(launch));
  }
  state.batch.clear();
  has_batch_ = std::ranges::any_of(states_, [](const auto& entry) { return !entry.second.batch.empty(); });
}

bool CounterProbe::collect(std::chrono::nanoseconds limit) {
  forget_ended();
  for (auto& [context, state] : states_) {
    if (state.batch.empty()) continue;
    const Reason obstacle = state.context->drain(limit);
    if (obstacle == why::none) decode(state);
    if (obstacle != why::none && obstacle != why::gpu_busy)
      fail(state, VendorError("The counters could not be read"));
  }
  return !has_batch_;
}

void CounterProbe::context_ending(const Context& context) {
  if (auto state = states_.extract(&context)) hand_over(state.mapped(), why::unfinished);
}

// Where the gate's lock could not be had as a context ended. Its profiler is gone with it, and must not be
// called.
void CounterProbe::forget_ended() {
  for (auto& [context, state] : states_) {
    if (!context->has_ended() || !state.profiler) continue;
    std::ignore = state.profiler.release();
    hand_over(state, why::unfinished);
  }
}

void CounterProbe::abandon(Reason reason) {
  for (auto& [context, state] : states_) hand_over(state, reason);
}

}  // namespace warptally::cupti
