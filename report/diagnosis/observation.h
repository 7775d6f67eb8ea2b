#pragma once

#include <algorithm>
#include <array>

#include "core/metrics/bounds.h"
#include "report/model/profile.h"

namespace warptally::report {

// The parts of a GPU that can limit a kernel.
enum Resource : size_t { kDram, kL2, kL1, kAtomicUnit, kIssue, kTensor, kFp64, kXu, kResources };

// For each resource, the share of a launch's time that it would need at its peak rate.
using Load = std::array<double, kResources>;

// Below kLimiting, since floats at one address keep the atomic unit only a third busy.
inline constexpr double kLimitingAtomics = 0.25;

// Wasted bytes for each requested one, below which accesses count as coalesced.
inline constexpr double kHarmlessWaste = 1.0 / 3;

// What one source line does in a launch.
struct LineUse {
  const LineKey* key;
  const LineTally* tally;
  double requested_bytes, moved_bytes, requests, conflicts;
};

// All that the rules know of the mean launch of one kernel and shape.
struct Observation {
  const Part* part = nullptr;
  double ns = 0;

  // The least that is known: from the hardware or, without that, what the lines need.
  Load load{};
  bool is_counted = false;
  bool is_whole = false;  // no resource is unknown
  double l1_wavefronts = 0;
  bool has_atomic_load = false;  // from the hardware

  Value dram_bytes, l2_bytes;
  Value shared_wavefronts, shared_conflicts, local_loads;
  Value mean_atomic_load;
  Value lanes;  // the share of a warp's threads that run an instruction
  Value instructions;
  Value waste;  // wasted bytes for each requested one

  bool has_lines = false;  // they were measured, though the kernel may have none that reach memory
  std::vector<LineUse> lines;

  Resource busiest() const { return static_cast<Resource>(std::ranges::max_element(load) - load.begin()); }
  double top() const { return load[busiest()]; }
  // 1 or more where some resource limits the kernel.
  double pressure() const { return std::max(top() / kLimiting, load[kAtomicUnit] / kLimitingAtomics); }
  bool is_matrix_product() const;
  bool is_arithmetic() const { return busiest() == kIssue || busiest() == kXu || busiest() == kFp64; }
  // Whether there is evidence on each cause that could lighten the busiest resource.
  bool shows_every_cause() const;
  // Whether it also moves bytes by ways that have no lines.
  bool has_unseen_traffic() const;
};

// None where the part has no time, or neither bounds nor lines.
std::optional<Observation> observe(const MetricBook& book, const Part& part);

// The fewest steps that the L1 cache could take for the line's accesses.
inline double fewest_wavefronts(const LineUse& line) {
  return std::max(line.requests, line.requested_bytes / 128);
}

}  // namespace warptally::report
