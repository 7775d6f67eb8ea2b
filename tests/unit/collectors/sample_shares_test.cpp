#include "collectors/cupti/sample_shares.h"

#include <gtest/gtest.h>

#include <random>

namespace warptally::cupti {
namespace {

constexpr uint64_t kIntervalNs = 2000;

// Neighbours differ a hundredfold, and some do nothing.
double rate_of(size_t kernel) { return std::array{1.0, 0.01, 0.0, 0.0, 0.5}[kernel % 5]; }

// Each kernel counts its rate for each of its nanoseconds, and at rate 1 keeps a unit half busy.
std::vector<Share> shares_of(const std::vector<TimeSpan>& kernels, uint64_t sampled_ns) {
  std::vector<PmSample> samples;
  for (uint64_t at = 0; at < sampled_ns; at += kIntervalNs) {
    const TimeSpan span{at, at + kIntervalNs};
    double busy_ns = 0;
    for (size_t i = 0; i < kernels.size(); ++i)
      busy_ns += rate_of(i) * static_cast<double>(overlap_ns(kernels[i], span));
    samples.push_back({span, {busy_ns, 50 * busy_ns / kIntervalNs, kIntervalNs}});
  }
  return share_out(samples, kernels,
                   std::vector<std::string>{"a__b.sum", "a__b.avg.pct", "gpu__time_duration.sum"});
}

TEST(SampleShares, GiveEachKernelItsOwnCountsWhateverTheGapsAndNeighbours) {
  std::mt19937_64 random(1);
  std::vector<TimeSpan> kernels;
  for (uint64_t at = 0; kernels.size() < 200; at = kernels.back().end_ns) {
    at += random() % 3000;
    kernels.push_back({at, at + 5000 + random() % 20000});
  }
  const auto shares = shares_of(kernels, kernels.back().end_ns);
  for (size_t i = 0; i < kernels.size(); ++i) {
    const auto ns = static_cast<double>(kernels[i].ns());
    ASSERT_EQ(shares[i].missing, why::none);
    EXPECT_NEAR(shares[i].inputs[0], rate_of(i) * ns, 1e-6);
    EXPECT_NEAR(shares[i].inputs[1], rate_of(i) * 50, 1e-9);
    EXPECT_EQ(shares[i].inputs[2], ns);
  }
}

TEST(SampleShares, LeaveOutKernelsThatAreShortOverlapOrOutlastTheSamples) {
  std::vector<Reason> reasons;
  for (const Share& share :
       shares_of({{0, 3000}, {4000, 20000}, {10000, 30000}, {30000, 40000}, {40000, 60000}}, 50000))
    reasons.push_back(share.missing);
  EXPECT_EQ(reasons,
            (std::vector{why::too_short, why::overlapped, why::overlapped, why::none, why::not_sampled}));
}

}  // namespace
}  // namespace warptally::cupti
