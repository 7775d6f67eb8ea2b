#include "core/records/overlaps.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace warptally {
namespace {

using Overlaps = std::vector<double>;

Overlaps of(const std::vector<RunSpan>& runs) { return overlaps_of(runs); }

TEST(Overlaps, KernelsThatFollowOneAnotherKeepTheirTime) {
  EXPECT_EQ(of({{10, 20}, {20, 35}, {50, 50}, {0, 5}}), (Overlaps{0, 0, 0, 0}));
}

TEST(Overlaps, TimeSideBySideIsSharedEvenly) {
  EXPECT_EQ(of({{0, 100}, {60, 120}}), (Overlaps{20, 20}));
  EXPECT_EQ(of({{0, 100}, {0, 100}, {0, 100}, {0, 100}}), (Overlaps{75, 75, 75, 75}));
}

TEST(Overlaps, TheSharesAddUpToTheTimeInWhichAnyKernelRan) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat
  for (int round = 0; round < 200; ++round) {
    std::vector<RunSpan> runs(1 + random() % 20);
    std::array<bool, 300> busy{};
    for (RunSpan& run : runs) {
      run.start_ns = random() % 200;
      run.end_ns = run.start_ns + random() % 100;
      for (uint64_t ns = run.start_ns; ns < run.end_ns; ++ns) busy.at(ns) = true;
    }
    const Overlaps overlaps = of(runs);
    double shares = 0;
    for (size_t i = 0; i < runs.size(); ++i)
      shares += static_cast<double>(runs[i].end_ns - runs[i].start_ns) - overlaps[i];
    EXPECT_NEAR(shares, static_cast<double>(std::ranges::count(busy, true)), 1e-6) << round;
  }
}

}  // namespace
}  // namespace warptally
