#include "core/records/estimate.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace warptally {
namespace {

// Durations tell of traffic only where a launch is longer than its own latency, and only beside samples
// that agree.
constexpr double kShortestTellingNs = 5000;
constexpr uint64_t kFewestAgreeing = 3;
constexpr double kAgreement = 0.01;
constexpr double kRarelySlowFactor = 3;
constexpr double kColdCacheAddsNs = 25'000;  // to the one launch of a shape that has it
// N timing windows miss a share of 3/N of the launches five times in 100.
constexpr double kMissedByTiming = 3;

// At worst, each access has a sector to itself.
double worst_factor(const Tally& tally) { return kSectorBytes / (tally.may_be_narrow ? 1 : 4); }

void each_measured(Tally& tally, const auto& visit) {
  visit(tally.wasted_bytes);
  visit(tally.moved_bytes);
  for (auto& kind : tally.accesses) {
    visit(kind.requested);
    visit(kind.moved);
  }
  std::ranges::for_each(tally.counters, visit);
  std::ranges::for_each(tally.metrics, visit);
  for (auto& [key, line] : tally.lines) std::ranges::for_each(line.counters, visit);
}

// Each estimate for others becomes `of_others` times itself, and `of_own` times what was measured.
void reweigh(Tally& tally, double of_others, double of_own) {
  tally.others = of_others * tally.others + of_own * static_cast<double>(tally.measured);
  each_measured(tally, [&](Samples& samples) {
    samples.others = of_others * samples.others + of_own * static_cast<double>(samples.count);
    samples.others_sum = of_others * samples.others_sum + of_own * samples.sum;
  });
  for (auto& kind : tally.accesses) kind.uncertainty.scale(of_others);
}

Uncertainty::Evidence evidence_in(const Tally& tally, double blind) {
  Uncertainty::Evidence evidence{.worst_factor = worst_factor(tally), .blind = blind, .most_off = INFINITY};
  const Timing& timing = tally.timing;
  if (timing.timed == 0 || timing.min_ns > timing.max_ns || timing.min_ns <= 0) return evidence;
  const double mean = timing.mean_ns();
  if (timing.max_ns > kRarelySlowFactor * mean) evidence.rare = 1 - timing.min_ns / mean;
  const Samples& wasted = tally.wasted_bytes;
  const bool agree = wasted.has_extremes() && wasted.max - wasted.min <= kAgreement * tally.moved_bytes.max;
  if (agree && tally.measured >= kFewestAgreeing && timing.covered() + tally.measured >= tally.launches &&
      timing.min_ns >= kShortestTellingNs) {
    const double missed =
        std::fmin(kMissedByTiming / std::fmax(static_cast<double>(timing.windows), 1),
                  static_cast<double>(timing.estimated) / static_cast<double>(timing.covered()));
    evidence.most_off = (std::fmax(mean / timing.min_ns - 1, 0) + missed * (evidence.worst_factor - 1)) *
                        tally.moved_bytes.others_sum;
  }
  return evidence;
}

TimeDoubt doubt_of_time(const Tally& tally) {
  // Under a tail as heavy as 1/x, one launch in 20 takes over 20 times as long as another.
  constexpr double kBeyondOne = 20;
  constexpr double kMissed = 0.05, kFewestWithGaps = 100;
  const Timing& timing = tally.timing;
  const double timed = static_cast<double>(timing.timed), untimed = tally.time_ns.others;
  if (timed == 0 || timing.min_ns > timing.max_ns) return {};
  const double room = 1 + kBeyondOne / timed, estimate_ns = tally.time_ns.others_sum;
  return {estimate_ns, std::fmin(untimed * timing.min_ns / room, estimate_ns),
          std::fmax(untimed * timing.max_ns * room, estimate_ns),
          untimed >= kFewestWithGaps && untimed > kMissed * (timed + untimed),
          timing.max_ns > kRarelySlowFactor * timing.mean_ns()};
}

// The part of the estimate that rests on other shapes.
double borrowed_ns(const Tally& tally) {
  const double ns = tally.time_ns.others_sum - tally.time_doubt.estimate_ns;
  return ns >= 1 ? ns : 0;
}

// With what was estimated from those times.
double counted_excess_ns(const Tally& tally) {
  if (tally.time_ns.count == 0) return 0;
  const double share = static_cast<double>(tally.counted_times) / static_cast<double>(tally.time_ns.count);
  return kCountingAddsNs * share * tally.time_ns.covered();
}

Tally weighed(Tally tally) {
  const auto launches = static_cast<double>(tally.launches), measured = static_cast<double>(tally.measured);
  const double unseen = std::fmax(launches - measured, 0);
  if (tally.lost != 0) tally.lost = std::fmin(unseen, launches * tally.lost / tally.weights());
  if (measured == 0 && tally.others == 0) return tally;
  const double wanted = unseen - tally.lost;
  // The stretch that the run ended in may not have come to its pick. Beyond a few, sampling had stopped.
  const double reach = tally.others + 3 * tally.accesses[0].uncertainty.typical_others();
  tally.others != 0 ? reweigh(tally, wanted / tally.others, 0) : reweigh(tally, 0, wanted / measured);
  auto evidence = evidence_in(tally, wanted > reach ? 1 - reach / wanted : 0);
  for (auto& [requested, moved, uncertainty] : tally.accesses) {
    evidence.estimate = {requested.others_sum, moved.others_sum};
    uncertainty.close(evidence);
  }
  return tally;
}

}  // namespace

void Observed::add(const Observed& other) {
  recorded.add(other.recorded);
  launches += other.launches;
  timing.add(other.timing);
  if (other.timing.untimed != why::none) timing.untimed = other.timing.untimed;
}

Tally estimate(const Observed& observed) {
  Tally tally = observed.recorded;
  const Timing& all = observed.timing;
  tally.launches = std::max(tally.launches, observed.launches);
  if (all.timed >= tally.timing.timed && all.covered() > tally.timing.covered()) tally.set_time(all);
  tally.timing.overlap_ns = std::fmax(tally.timing.overlap_ns, all.overlap_ns);
  if (all.untimed != why::none) tally.untimed = all.untimed;
  tally.time_ns.extend_to(tally.launches);
  tally.time_doubt = doubt_of_time(tally);
  return extended(weighed(std::move(tally)));
}

Tally extended(Tally tally) {
  const double covered = static_cast<double>(tally.measured) + tally.others;
  const double more =
      static_cast<double>(tally.launches) - covered - (tally.is_largely_lost() ? tally.lost : 0);
  if (tally.measured == 0 || more < 0.5) return tally;
  const double share = more / covered;
  for (auto& [requested, moved, uncertainty] : tally.accesses)
    uncertainty.add_blind({share * requested.total(), share * moved.total()}, worst_factor(tally));
  reweigh(tally, 1 + share, share);
  return tally;
}

Samples time_of_shapes(const std::multimap<uint64_t, const Tally*>& shapes, const Tally& rest) {
  constexpr uint64_t kMostTimesLarger = 2;
  constexpr double kSmallPart = 0.05;
  Samples time = rest.time_ns;
  std::map<uint64_t, Samples> timed;
  uint64_t launches = rest.launches;
  double all_threads = 0, beyond_threads = 0;
  for (const auto& [threads, tally] : shapes) {
    time.add(tally->time_ns);
    if (tally->time_ns.count != 0) timed[threads].add(tally->time_ns);
    launches += tally->launches;
    all_threads += static_cast<double>(threads) * static_cast<double>(tally->launches);
  }
  for (const auto& [threads, tally] : shapes) {
    const double untimed = static_cast<double>(tally->launches) - tally->time_ns.covered();
    if (timed.empty() || untimed <= 0) continue;
    auto nearest = timed.lower_bound(threads);
    if (nearest == timed.end() ||
        (nearest != timed.begin() && threads - std::prev(nearest)->first < nearest->first - threads))
      --nearest;
    if (threads > kMostTimesLarger * timed.rbegin()->first) {
      beyond_threads += static_cast<double>(threads) * untimed;
    } else {
      time.others += untimed;
      time.others_sum += untimed * nearest->second.mean().number();
    }
  }
  if (beyond_threads <= kSmallPart * all_threads) time.extend_to(launches);
  return time;
}

Tally with_idle_time(Tally tally, double idle_ns) {
  const bool lacks_some = tally.time_ns.covered() + 0.5 < static_cast<double>(tally.launches);
  if (tally.time_doubt.has_gaps || lacks_some || borrowed_ns(tally) != 0)
    tally.time_doubt.idle_ns = std::fmax(idle_ns, 0);
  return tally;
}

Caveats caveats_that_matter(const Tally& tally) {
  const bool is_minor = counted_excess_ns(tally) <= kMinorExcess * tally.time_ns.total();
  const bool is_warm = kColdCacheAddsNs <= kMinorExcess * tally.time_ns.total();
  return tally.caveats & ~(is_minor ? caveat::counted_time : 0) & ~(is_warm ? caveat::cold_cache : 0);
}

Interval time_interval(const Tally& tally) {
  const TimeDoubt& doubt = tally.time_doubt;
  const Samples& time = tally.time_ns;
  // No launch can have run for longer than the process did.
  const double most_ns =
      doubt.idle_ns != 0 ? time.others_sum + doubt.idle_ns : doubt.most_ns + borrowed_ns(tally);
  return {std::fmax(time.sum + std::fmin(doubt.least_ns, time.others_sum) - counted_excess_ns(tally), 0),
          time.sum + std::fmax(most_ns, time.others_sum)};
}

Tally as_others(const Tally& samples, double others) {
  Tally part{.others = samples.others,
             .may_be_narrow = samples.may_be_narrow,
             .wasted_bytes = samples.wasted_bytes,
             .moved_bytes = samples.moved_bytes,
             .accesses = samples.accesses,
             .counters = samples.counters,
             .metrics = samples.metrics,
             .lines = samples.lines};
  each_measured(part, [](Samples& each) {
    each.sum = 0;
    each.count = 0;
  });
  reweigh(part, others / samples.others, 0);
  return part;
}

Tally standing_in(Tally others, double launches) {
  others.launches = std::llround(launches);
  others = weighed(std::move(others));
  others.launches = 0;
  return others;
}

Tally with_study(Tally tally, const Tally& study) {
  Observed like{study};
  like.recorded.launches = tally.launches;
  Tally traffic = estimate(like);
  traffic.studied = std::exchange(traffic.measured, 0);
  traffic.launches = 0;
  traffic.others = 0;
  traffic.untimed = why::none;
  tally.add(traffic);
  return tally;
}

Tally with_doubt_of_unstudied(Tally tally) {
  for (auto& [requested, moved, uncertainty] : tally.accesses) {
    if (tally.studied == 0 || requested.count == 0) continue;
    const double share = std::fmax(static_cast<double>(tally.launches) / requested.covered() - 1, 0);
    uncertainty.add_blind({share * requested.total(), share * moved.total()}, worst_factor(tally));
  }
  return tally;
}

}  // namespace warptally
