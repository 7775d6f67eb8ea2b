#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "core/selection/stretches.h"

namespace warptally {

// Decides when launches are timed, as docs/sampling.md describes. A window is a run of launches that all are.
// Any thread may call it, and times are steady nanoseconds.
class TimingWindows {
 public:
  static constexpr int64_t kFirstLaunches = 50'000;
  static constexpr int64_t kLaunches = 512;
  // It is spent inside the driver, where we cannot measure it. Tracing added 2.3 us to a tiny launch.
  static constexpr double kLaunchNs = 4000;
  static constexpr double kLongKernelNs = 100e6;

  enum class Need {
    None,
    NewShape,  // it may bring a window forward
    Time,      // of a new kernel, or a long one
    Nodes      // of a graph, which only the trace can count
  };
  enum class Turn { None, Open, Close };

  // They may cost `percent` of the wall time. `spend` is told what they have cost beyond the first launches.
  TimingWindows(double percent, uint64_t seed, uint64_t now, std::function<void(double ns)> spend)
      : share_(percent / 100), chance_(seed), spend_(std::move(spend)), earned_until_(now) {}

  // The open window's number, or 0 between two.
  uint32_t current() const { return current_.load(std::memory_order_relaxed); }
  // Whether no window is open, and none is due.
  bool is_gap(uint64_t now) const {
    return current() == 0 && now < opens_at_.load(std::memory_order_relaxed);
  }
  // For each launch.
  Turn next(Need need, uint64_t now);
  // These say whether the caller must now switch tracing: another thread may have come first.
  bool open(Need need, uint64_t now);
  bool close(uint64_t now);
  // The window could not be closed, so it goes on.
  void extend() { left_ = kLaunches; }
  // One could not be opened, so the gap goes on.
  void postpone(uint64_t now) { opens_at_ = opens_early_at_ = now + kRetryNs; }

 private:
  static constexpr uint64_t kRetryNs = 100'000'000;

  void note(Need need, uint64_t now);
  bool is_over(uint64_t now);
  void earn(uint64_t now);

  const double share_;
  std::atomic<uint32_t> current_ = 1;
  std::atomic<int64_t> left_ = kFirstLaunches;
  std::atomic<uint64_t> opens_at_ = 0, opens_early_at_ = 0, held_until_ = 0;

  std::mutex mutex_;  // guards the rest
  Stretches chance_;
  const std::function<void(double ns)> spend_;
  uint64_t earned_until_;
  double balance_ns_ = 0;
  uint32_t windows_ = 1;
  bool came_early_ = false;
  bool is_extra_ = false;  // opened out of turn
};

}  // namespace warptally
