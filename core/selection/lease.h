#pragma once

#include <atomic>
#include <cstdint>

namespace warptally {

// Says when to let go of the hardware counters. While NVIDIA's profiler is initialised it slows every launch,
// and no other process can count. Any thread may call this, and times are steady nanoseconds.
class Lease {
 public:
  // Holding on is worth it until that has cost as much as taking the counters again.
  static constexpr uint64_t kTakingNs = 200'000'000;
  static constexpr uint64_t kLongestNs = 30'000'000'000;

  // Unless it is running already.
  void begin(uint64_t now) {
    uint64_t none = 0;
    since_.compare_exchange_strong(none, now);
  }
  // The profiler adds 0.8 us to a launch, and 6 us where threads launch at once, since they must take turns.
  void note_launches(uint64_t launches, bool at_once) {
    if (since_.load(std::memory_order_relaxed) != 0) cost_ns_ += launches * (at_once ? 6000 : 800);
  }
  bool is_over(uint64_t now) const {
    const uint64_t since = since_;
    return since != 0 && (cost_ns_ >= kTakingNs || now >= since + kLongestNs);
  }
  // Returns what holding them has cost.
  uint64_t end() {
    since_ = 0;
    return cost_ns_.exchange(0);
  }

 private:
  std::atomic<uint64_t> since_ = 0;
  std::atomic<uint64_t> cost_ns_ = 0;
};

}  // namespace warptally
