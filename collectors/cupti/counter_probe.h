#pragma once

#include <map>

#include "collectors/cupti/range_profiler.h"
#include "collectors/cupti/replay_limit.h"
#include "collectors/cupti/trace_probe.h"

namespace warptally::cupti {

// Counts single launches with the Range Profiler. Ranges carry no identity, so the gate keeps every other
// launch out while the profiler is on, and a batch with a range too many or too few is void.
class CounterProbe final : public Probe {
 public:
  explicit CounterProbe(const Shared& shared)
      : Probe(shared, {.can_be_given_up = false, .needs_profiler = true}) {}

  // Settles what is counted on a device whose chip is known. Throws VendorError.
  Device schedule(const DeviceFacts& device);

  Reason obstacle(const LaunchCall& call) override;
  Reason begin(LaunchCall& call) override;
  void end(LaunchCall& call, bool launched) override;
  bool is_on() const override { return started_ != nullptr; }
  void make_way() override;
  bool release() override { return release({}); }

  // With the gate closed: hands over the batches whose contexts drain within `limit`. False if one is left.
  bool collect(std::chrono::nanoseconds limit);
  void context_ending(const Context& context);
  // Hands over what is still unread, with no call into CUPTI.
  void abandon(Reason reason);

  // These need no lock.
  bool has_batch() const { return has_batch_; }
  void note_allocation(uint64_t bytes) { replay_limit_.note_allocation(bytes); }
  // A profiler that has counted some code can crash on what is loaded in its place, so it must be replaced.
  void note_unloading();
  const ReplayLimit& replay_limit() const { return replay_limit_; }

  std::function<void(const Launch&)> on_counted;  // if set, sees each launch with its inputs

 private:
  struct OfContext {
    Context* context = nullptr;
    std::unique_ptr<RangeProfiler> profiler;
    std::vector<Launch> batch;
    size_t capacity = 0;
    uint64_t unloads = 0;        // when `profiler` was made
    Reason failure = why::none;  // once set, the context is only timed
  };

  bool is_stale(const OfContext& state) const { return state.profiler && state.unloads != unloads_; }
  uint64_t launches_since_unload() const { return pipeline_.recorder.launches() - launches_at_unload_; }
  Reason make_profiler(OfContext& state);
  void start(OfContext& state);
  bool release(std::optional<CUdevice> device);
  void forget_ended();
  void decode(OfContext& state, size_t spare_ranges = 0);
  Reason fail(OfContext& state, const VendorError& error);
  void hand_over(OfContext& state, Reason unmeasured);

  ReplayLimit replay_limit_{driver_, pipeline_};
  std::map<CUdevice, std::unique_ptr<CounterConfig>> configs_;
  std::map<const Context*, OfContext> states_;
  std::atomic<OfContext*> started_ = nullptr;  // kernel tracing is off while there is one
  std::atomic<uint64_t> unloads_ = 0, launches_at_unload_ = 0;
  std::atomic<bool> has_batch_ = false;
};

}  // namespace warptally::cupti
