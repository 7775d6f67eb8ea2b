#include "collectors/polling_scan.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "tests/unit/collectors/read_cubin.h"

namespace warptally {
namespace {

std::set<std::string> found_in(const std::vector<char>& cubin) {
  const auto symbols = polling_kernels({cubin.data(), cubin.size()});
  return {symbols.begin(), symbols.end()};
}

TEST(PollingScan, FindsTheLoopsThatWaitAndNoOthersOnEachArchitecture) {
  const std::set<std::string> waiting{"waits_volatile", "waits_acquire_device", "waits_acquire_system",
                                      "waits_atomic", "waits_asleep_after_a_store"};
  for (const char* name : {"loops_75", "loops_80", "loops_90", "loops_newest"}) {
    EXPECT_EQ(found_in(read_cubin(name)), waiting) << name;
  }
}

TEST(PollingScan, FindsNothingInWhatIsNoCubin) {
  EXPECT_TRUE(polling_kernels("").empty());
  EXPECT_TRUE(polling_kernels(".version 8.0\n.target sm_90\n").empty());
}

TEST(PollingScan, NamesNothingOutsideADamagedCubin) {
  const auto whole = read_cubin("loops_90");
  std::mt19937 random(5);
  for (int round = 0; round < 300; ++round) {
    auto cubin = whole;
    for (int i = 0; i < 20; ++i) cubin[random() % cubin.size()] = static_cast<char>(random());
    if (round % 4 == 0) cubin.resize(random() % cubin.size());
    for (const auto symbol : polling_kernels({cubin.data(), cubin.size()})) {
      EXPECT_TRUE(symbol.data() >= cubin.data() &&
                  symbol.data() + symbol.size() <= cubin.data() + cubin.size());
    }
  }
}

}  // namespace
}  // namespace warptally
