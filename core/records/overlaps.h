#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace warptally {

struct RunSpan {
  uint64_t start_ns, end_ns;
};

// Kernels that run side by side on a GPU share that time evenly. For each, the time that is the others'.
std::vector<double> overlaps_of(std::span<const RunSpan> runs);

}  // namespace warptally
