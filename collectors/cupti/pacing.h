#pragma once

#include "collectors/cupti/activity_trace.h"
#include "collectors/cupti/counting.h"
#include "collectors/launch/watching_engine.h"
#include "core/selection/lease.h"

namespace warptally::cupti {

// Keeps CUPTI out of the way for most of a long run: it traces kernels only in windows, and holds the
// counters only for a while.
class Pacing {
 public:
  // The other ways to collect promise a time for every launch.
  static bool applies_to(const Settings& settings);

  Pacing(const Pipeline& pipeline, ActivityTrace& trace, Counting& counting,
         const std::atomic<bool>& capturing);

  bool traces() const { return windows_.current() != 0; }
  // After Counting::begin_plain(). Opens or closes a window if that is due, and tells the launch which it is
  // in.
  void before_plain(LaunchCall& call);
  // In place of both, where the launch falls between two windows. False, with nothing begun, if it does not.
  bool begin_quiet();
  // Before a graph is captured or instantiated.
  void expect_graph();

  // `begin` calls Counting::begin_counted(), whose result this returns.
  Reason with_counters(const std::function<Reason()>& begin);
  // Before the profiler is initialised for a device. It stays so at least while the lock is held.
  std::unique_lock<std::mutex> keep_profiler();
  void poll();

 private:
  void count_launch();
  void open(TimingWindows::Need need);
  void hold(uint64_t taking_ns);
  void rest();

  Sampler& sampler_;
  ActivityTrace& trace_;
  Counting& counting_;
  const std::atomic<bool>& capturing_;
  TimingWindows windows_;
  Lease lease_;
  std::atomic<bool> is_resting_ = false;
  std::mutex profiler_mutex_;
  std::mutex lease_mutex_;  // makes one step of asking whether the counters are held and acting on it
};

}  // namespace warptally::cupti
