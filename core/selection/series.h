#pragma once

#include <atomic>

#include "core/selection/behaviour.h"
#include "core/selection/picker.h"
#include "core/selection/timing_windows.h"

namespace warptally {

struct Family;

// What a series' launches write. It fits one cache line, for which their threads compete.
struct LaunchCount {
  std::atomic<uint64_t> passes;          // launches that need not ask the sampler, as it would not pick them
  std::atomic<uint64_t> quiet, watched;  // those that have happened, on a pass and without
};

// The launches of one kernel and shape on one GPU, or the replays of one graph. The sampler's lock guards
// what is not atomic.
struct Series {
  explicit Series(uint64_t seed, Family* of = nullptr) : picker(seed), family(of) {}

  Picker picker;
  Family* const family;  // none for a graph
  uint64_t threads = 1;
  uint64_t offered = 0;  // its launches that the family's picker has seen
  bool is_free = false;  // its last pick was a kernel's first launch, which no budget can refuse
  // Of a measured launch. An engine that learns it late sets `awaits_cost`.
  std::atomic<double> cost_ns = 0;
  std::atomic<bool> awaits_cost = false;
  Behaviour behaviour;
  Chance timing_chance{0};
  uint64_t offered_for_timing = 0;
  double timed_share = 0;
  std::atomic<bool> was_traced = false;
  LaunchCount own_count;
  LaunchCount* count = &own_count;  // or one that outlasts the process

  TimingWindows::Need timing_need() const;
  void note_traced();
  // Any thread may take a pass, and gives it back if its launch does not use it.
  bool take_pass();
  void give_pass_back() { ++count->passes; }
  void recall_passes() {
    if (count->passes.load(std::memory_order_relaxed) != 0) picker.launches -= count->passes.exchange(0);
  }
};

// What the series of one kernel share.
struct Family {
  explicit Family(uint64_t seed) : of_new_shapes(seed) {}

  Picker of_new_shapes;            // among the launches of shapes that have had no pick
  const Series* priced = nullptr;  // the last to have learnt its cost
  const Series* last_picked = nullptr;
  std::atomic<bool> was_traced = false;
  bool gets_free_pick = true;
};

}  // namespace warptally
