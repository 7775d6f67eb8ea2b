#include "collectors/cupti/instruction_counts.h"

#include <gtest/gtest.h>

namespace warptally::cupti {
namespace {

// Of one warp's load.
struct Case {
  const char* access;
  double width, threads, cache_lines, sectors, fewest_sectors;
  double requested_bytes;
  std::string_view pattern;
  double stride_bytes = 0;
};

// The counts of the first eight are an H100's.
// clang-format off
constexpr Case kCases[] = {
    {"a[i]",                  4,  32, 1,  4,  4,  128, "coalesced"},
    {"a[8 * i]",              4,  32, 8,  32, 4,  128, "strided", 32},
    {"a[i + 1]",              4,  32, 2,  5,  4,  128, "misaligned"},
    {"a[i / 2]",              4,  32, 1,  2,  2,  64,  "coalesced"},
    {"bytes[4 * i]",          1,  32, 1,  4,  1,  32,  "strided", 4},
    {"float4s[i]",            16, 32, 4,  16, 16, 512, "coalesced"},
    {"one lane",              4,  1,  1,  1,  1,  4,   "few_lanes"},
    {"a[2 * i]",              4,  32, 2,  8,  4,  128, "strided", 8},
    {"a[16 * i]",             4,  32, 16, 32, 4,  128, "strided", 64},
    {"a[1024 * i]",           4,  32, 32, 32, 4,  128, "spread"},
    {"eight rows of 4 lanes", 4,  32, 8,  8,  4,  128, "spread"},
};
// clang-format on

TEST(InstructionCounts, GiveTheBytesAndThePatternOfAnAccess) {
  for (const Case& each : kCases) {
    const auto lines = accesses_of({.loads = 1,
                                    .of_1_byte = each.width == 1 ? 1.0 : 0,
                                    .of_16_bytes = each.width == 16 ? 1.0 : 0,
                                    .global_threads = each.threads,
                                    .sectors = each.sectors,
                                    .fewest_sectors = each.fewest_sectors,
                                    .cache_lines = each.cache_lines});
    ASSERT_EQ(lines.size(), 1) << each.access;
    EXPECT_EQ(lines[0].counters, (std::vector<double>{each.requested_bytes, each.sectors, 1, 0}))
        << each.access;
    EXPECT_EQ(std::pair(lines[0].pattern, lines[0].stride_bytes), std::pair(each.pattern, each.stride_bytes))
        << each.access;
  }
}

TEST(InstructionCounts, ShowWhereTheBytesMayBeTooMany) {
  const auto may_share = [](double threads, double fewest_sectors) {
    return may_share_addresses({.loads = 1, .global_threads = threads, .fewest_sectors = fewest_sectors});
  };
  EXPECT_TRUE(may_share(32, 1) && may_share(32, 2) && may_share(8, 1));
  EXPECT_FALSE(may_share(32, 4) || may_share(1, 1));
}

TEST(InstructionCounts, GiveConflictsInSharedMemoryAndLeaveThoseOfAnAsynchronousCopyOut) {
  const auto shared =
      accesses_of({.shared_stores = 1, .shared_threads = 32, .wavefronts = 32, .fewest_wavefronts = 1});
  ASSERT_EQ(shared.size(), 1);
  EXPECT_EQ(shared[0].counters, (std::vector<double>{128, 0, 1, 31}));
  const auto copied = accesses_of({.async_copies = 1,
                                   .global_threads = 32,
                                   .sectors = 32,
                                   .fewest_sectors = 4,
                                   .cache_lines = 8,
                                   .wavefronts = 8,
                                   .fewest_wavefronts = 1});
  ASSERT_EQ(copied.size(), 1);
  EXPECT_EQ(copied[0].op, "async_copy");
}

}  // namespace
}  // namespace warptally::cupti
