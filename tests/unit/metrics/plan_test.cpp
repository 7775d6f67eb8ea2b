#include "core/metrics/plan.h"

#include <gtest/gtest.h>

namespace warptally {
namespace {

TEST(Plan, the_default_is_both_efficiencies_over_eight_counters) {
  auto target = ideal_target();
  target.engine = EngineKind::Counters;
  const MetricPlan plan(MetricRequest::parse({}, {}, {}), target);
  ASSERT_EQ(plan.inputs().size(), 10);
  std::vector<Value> counters(8);
  std::vector<Value> metrics(2);
  plan.count(std::vector<double>{64, 4, 0, 0, 0, 0, 1, 2, 3, 4}, counters);
  plan.derive(counters, metrics);
  EXPECT_EQ(metrics[0].number, 50);
  EXPECT_STREQ(metrics[1].missing, "no_accesses");
  EXPECT_EQ(counters[7].number, 7);
}

}  // namespace
}  // namespace warptally
