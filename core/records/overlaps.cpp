#include "core/records/overlaps.h"

#include <algorithm>
#include <tuple>

namespace warptally {

std::vector<double> overlaps_of(std::span<const RunSpan> runs) {
  std::vector<std::tuple<uint64_t, int, size_t>> changes;  // when, by how many, and whose
  changes.reserve(2 * runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    changes.emplace_back(runs[i].start_ns, 1, i);
    changes.emplace_back(runs[i].end_ns, -1, i);
  }
  std::ranges::sort(changes);
  std::vector<double> overlaps(runs.size());
  double given_up = 0;  // by a kernel that had run all along
  uint64_t last_ns = 0;
  int running = 0;
  for (const auto& [ns, change, run] : changes) {
    if (running > 1) given_up += static_cast<double>(ns - last_ns) * (1 - 1.0 / running);
    overlaps[run] -= change * given_up;
    running += change;
    last_ns = ns;
  }
  return overlaps;
}

}  // namespace warptally
