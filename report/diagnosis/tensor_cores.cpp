#include "report/diagnosis/tensor_cores.h"

#include "report/diagnosis/program_cures.h"
#include "report/diagnosis/solver.h"

namespace warptally::report {

std::optional<Finding> without_tensor_cores(Role role, Framework framework, const Part& part,
                                            const Observation* seen) {
  constexpr double kIdle = 0.01, kLeastIssue = 0.3;
  const bool is_counted = seen != nullptr && seen->is_counted;
  const bool is_off =
      is_counted ? (role == Role::PlainProduct || (role == Role::Product && seen->is_watched[kTensor])) &&
                       seen->load[kTensor] < kIdle && seen->load[kIssue] >= kLeastIssue
                 : role == Role::PlainProduct;
  if (!is_off || part.device.major < 7) return std::nullopt;
  const double time_ns = part.tally.time_ns.total();
  const double left =
      std::max({1 / rates_of(part.device).tensor_gain, is_counted ? seen->load[kDram] / kReachable : 0,
                kShortLaunchNs / part.tally.time_ns.mean().number_or(kShortLaunchNs)});
  if (left > 1 - kLeastShare) return std::nullopt;
  return Finding{"unused_tensor_cores", (1 - left) * time_ns / concurrency_of(part),
                 "Unused tensor cores: this product runs without them",
                 (part.device.major == 7 ? cure::kHalves : cure::kTensorFloat).words(framework)};
}

}  // namespace warptally::report
