#include "core/records/line_merge.h"

#include <algorithm>

#include "core/records/tally.h"

namespace warptally {
namespace {

// In the order of the catalogue's line counters.
enum : size_t { kBytes, kSectors, kRequests, kConflicts };

double waste(const SourceLine& line) {
  return is_global(line.op) ? kSectorBytes * line.counters[kSectors] - line.counters[kBytes]
                            : line.counters[kConflicts];
}

}  // namespace

std::vector<SourceLine> by_source_line(std::vector<SourceLine> instructions) {
  const auto most_wasteful_first = [](const SourceLine& a, const SourceLine& b) {
    return std::pair(waste(a), b.offset) > std::pair(waste(b), a.offset);
  };
  std::ranges::sort(instructions, most_wasteful_first);
  std::vector<SourceLine> lines;
  std::map<std::tuple<std::string, uint64_t, std::string_view>, size_t> places;
  for (SourceLine& next : instructions) {
    const auto [place, is_new] = places.try_emplace({next.file, next.line, next.op}, lines.size());
    if (is_new || next.file.empty()) {
      lines.push_back(std::move(next));
      continue;
    }
    auto& sums = lines[place->second].counters;
    std::ranges::transform(sums, next.counters, sums.begin(), std::plus());
  }
  std::ranges::sort(lines, most_wasteful_first);
  return lines;
}

}  // namespace warptally
