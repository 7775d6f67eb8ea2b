#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "core/records/model.h"

namespace warptally::cupti {

struct TimeSpan {
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;

  uint64_t ns() const { return end_ns - start_ns; }
};

inline uint64_t overlap_ns(const TimeSpan& a, const TimeSpan& b) {
  const uint64_t start = std::max(a.start_ns, b.start_ns);
  return std::max(std::min(a.end_ns, b.end_ns), start) - start;
}

// What the whole GPU did in one interval.
struct PmSample {
  TimeSpan span;
  std::vector<double> values;
};

// One kernel's part of the samples, as the Range Profiler would have given it.
struct Share {
  Reason missing = why::none;
  std::vector<double> inputs;
};

// Gives each sample to the kernels that ran in it, in proportion to their time there and to their rates in
// the samples beside it. So a busy kernel's work does not go to its idle neighbour. The samples are in order,
// and have a value for each of the PerfWorks `names`.
std::vector<Share> share_out(std::span<const PmSample> samples, std::span<const TimeSpan> kernels,
                             std::span<const std::string> names);

}  // namespace warptally::cupti
