#include "collectors/cupti/instruction_counts.h"

#include <algorithm>
#include <cmath>

#include "core/records/tally.h"

namespace warptally::cupti {
namespace {

constexpr double kLanes = 32, kCacheLineBytes = 128;

double width_of(const InstructionCounts& counts) {
  if (counts.of_1_byte != 0) return 1;
  if (counts.of_2_bytes != 0) return 2;
  return counts.of_8_bytes != 0 ? 8 : counts.of_16_bytes != 0 ? 16 : 4;
}

// In bytes, where evenly spaced lanes would give just these counts. Else 0. From 128 bytes on, each lane has
// a cache line of its own, and a stride looks like any other scatter.
double stride_of(const InstructionCounts& counts, double requests) {
  constexpr double kExact = 0.01;
  const double threads = counts.global_threads, width = width_of(counts);
  const double span =
      counts.sectors < threads ? kSectorBytes * counts.sectors : kCacheLineBytes * counts.cache_lines;
  const double stride = width * std::round(span / threads / width);
  const bool fills_lines = kCacheLineBytes * (counts.cache_lines - requests) <= span;
  const bool is_even = std::abs(span - stride * threads) <= kExact * span && fills_lines;
  return is_even && stride > width && stride < kCacheLineBytes ? stride : 0;
}

SourceLine global_access(const InstructionCounts& counts, std::string_view op, double executions) {
  const double threads = counts.global_threads, width = width_of(counts);
  const double requests = std::min(executions, threads);
  const double room = kSectorBytes * counts.fewest_sectors, bytes = std::min(threads * width, room);
  SourceLine line{.op = op, .pattern = "coalesced"};
  line.counters = {bytes, counts.sectors, requests, op == "atomic" ? threads - bytes / width : 0};
  const double extra = counts.sectors - counts.fewest_sectors;
  if (extra <= 0) {
    if (bytes < room) line.pattern = "few_lanes";
  } else if (line.stride_bytes = stride_of(counts, requests); line.stride_bytes != 0) {
    line.pattern = "strided";
  } else if (extra <= requests && counts.fewest_sectors >= 2 * requests) {
    line.pattern = "misaligned";
  } else {
    line.pattern = "spread";
  }
  return line;
}

}  // namespace

bool may_share_addresses(const InstructionCounts& counts) {
  const double requests = counts.loads + counts.stores + counts.atomics + counts.async_copies;
  return counts.global_threads * width_of(counts) > kSectorBytes * counts.fewest_sectors ||
         (counts.fewest_sectors <= requests && counts.global_threads > requests);
}

std::vector<SourceLine> accesses_of(const InstructionCounts& counts) {
  const double width = width_of(counts);
  std::vector<SourceLine> lines;
  for (const auto& [op, executions] : {std::pair{"load", counts.loads},
                                       {"store", counts.stores},
                                       {"atomic", counts.atomics},
                                       {"async_copy", counts.async_copies}}) {
    if (executions != 0 && counts.sectors != 0 && counts.global_threads != 0)
      lines.push_back(global_access(counts, op, executions));
  }
  for (const auto& [op, executions] : {std::pair{"shared_load", counts.shared_loads},
                                       {"shared_store", counts.shared_stores},
                                       {"shared_atomic", counts.shared_atomics}}) {
    if (executions == 0 || counts.shared_threads == 0) continue;
    const double bytes = std::min(counts.shared_threads * width, kCacheLineBytes * counts.fewest_wavefronts);
    const double conflicts = std::max(counts.wavefronts - counts.fewest_wavefronts, 0.0);
    lines.push_back(
        {.op = op, .counters = {bytes, 0, std::min(executions, counts.shared_threads), conflicts}});
  }
  for (const auto& [op, executions] :
       {std::pair{"local_load", counts.local_loads}, {"local_store", counts.local_stores}}) {
    if (executions == 0 || counts.local_sectors == 0) continue;
    const double bytes = std::min(executions * kLanes * width, kSectorBytes * counts.local_sectors);
    lines.push_back({.op = op, .counters = {bytes, 0, executions, 0}});
  }
  return lines;
}

}  // namespace warptally::cupti
