#include "collectors/cupti/sample_shares.h"

namespace warptally::cupti {
namespace {

// The timestamps of samples and of kernels agree to about one interval.
constexpr double kFewestSamples = 2.5;
constexpr double kMostOverlap = 0.1;
constexpr double kLeastCovered = 0.97;

std::span<const PmSample> samples_in(std::span<const PmSample> samples, const TimeSpan& kernel) {
  return {std::ranges::partition_point(samples,
                                       [&](const auto& each) { return each.span.end_ns <= kernel.start_ns; }),
          std::ranges::partition_point(samples,
                                       [&](const auto& each) { return each.span.start_ns < kernel.end_ns; })};
}

// The sample that lies wholly inside the kernel and is nearest to `sample`. Null where none does.
const PmSample* whole_near(std::span<const PmSample> own, const PmSample& sample, const TimeSpan& kernel) {
  const auto is_whole = [&](const PmSample& each) { return overlap_ns(kernel, each.span) == each.span.ns(); };
  if (is_whole(sample)) return &sample;
  if (own.size() < 2) return nullptr;
  const PmSample& inner = &sample == own.data() ? own[1] : own[own.size() - 2];
  return is_whole(inner) ? &inner : nullptr;
}

// What the kernels that ran in one sample lay claim to.
struct Claims {
  double ns = 0;
  std::vector<double> expected;  // of each value: their times there, at their rates just beside it
  bool has_all_rates = true;
};

std::vector<Claims> claims_on(std::span<const PmSample> samples, std::span<const TimeSpan> kernels) {
  std::vector<Claims> all(samples.size());
  for (const TimeSpan& kernel : kernels) {
    const auto own = samples_in(samples, kernel);
    for (const PmSample& sample : own) {
      Claims& claims = all[&sample - samples.data()];
      const auto own_ns = static_cast<double>(overlap_ns(kernel, sample.span));
      const PmSample* near = whole_near(own, sample, kernel);
      claims.ns += own_ns;
      claims.has_all_rates = claims.has_all_rates && near != nullptr;
      claims.expected.resize(sample.values.size());
      for (size_t i = 0; near != nullptr && i < near->values.size(); ++i)
        claims.expected[i] += own_ns * near->values[i];
    }
  }
  return all;
}

}  // namespace

std::vector<Share> share_out(std::span<const PmSample> samples, std::span<const TimeSpan> kernels,
                             std::span<const std::string> names) {
  const std::vector<Claims> all_claims = claims_on(samples, kernels);
  std::vector<Share> shares;
  for (const TimeSpan& kernel : kernels) {
    Share& share = shares.emplace_back(Share{.inputs = std::vector<double>(names.size())});
    const auto duration_ns = static_cast<double>(kernel.ns());
    const auto own = samples_in(samples, kernel);
    double covered_ns = 0, crowded_ns = 0, count = 0;
    for (const PmSample& sample : own) {
      const auto own_ns = static_cast<double>(overlap_ns(kernel, sample.span)),
                 sample_ns = static_cast<double>(sample.span.ns());
      if (own_ns == 0) continue;
      const Claims& claims = all_claims[&sample - samples.data()];
      const PmSample* near = claims.has_all_rates ? whole_near(own, sample, kernel) : nullptr;
      covered_ns += own_ns;
      crowded_ns += std::min(std::max(claims.ns - sample_ns, 0.0), own_ns);
      count += own_ns / sample_ns;
      for (size_t i = 0; i < names.size(); ++i) {
        const bool by_rate = near != nullptr && claims.expected[i] > 0;
        const double part = by_rate ? own_ns * near->values[i] / claims.expected[i] : own_ns / claims.ns;
        const bool is_percent = names[i].find(".pct") != std::string::npos;
        share.inputs[i] += sample.values[i] * part * (is_percent ? sample_ns / duration_ns : 1);
      }
    }
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i].starts_with("gpu__time_duration")) {
        share.inputs[i] = duration_ns;
      } else if (covered_ns != 0) {
        share.inputs[i] *= duration_ns / covered_ns;
      }
    }
    share.missing = covered_ns <= kLeastCovered * duration_ns ? why::not_sampled
                    : crowded_ns > kMostOverlap * duration_ns ? why::overlapped
                    : count < kFewestSamples                  ? why::too_short
                                                              : why::none;
  }
  return shares;
}

}  // namespace warptally::cupti
