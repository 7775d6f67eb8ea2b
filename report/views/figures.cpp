#include "report/views/figures.h"

#include <fmt/format.h>

#include <cmath>

#include "core/records/estimate.h"

namespace warptally::report {
namespace {

bool is_short(const Tally& tally) {
  return tally.launches_missing || (tally.caveats & caveat::kOfCounts) != 0;
}

Reason why_untimed(const Tally& tally) {
  const bool may_have_been_timed = tally.untimed == why::none || tally.untimed == why::instrumented;
  if ((tally.caveats & caveat::cut_short) != 0 && may_have_been_timed) return why::cut_short;
  if (tally.untimed != why::none) return tally.untimed;
  return tally.measured != 0 ? why::instrumented : why::not_timed;
}

Reason why_uncounted(const Tally& tally) {
  if (tally.measured + tally.studied == 0)
    return tally.unmeasured != why::none ? tally.unmeasured : why::not_sampled;
  Reason stated = why_traffic_is_unknown(tally);
  return stated != why::none ? stated : why::not_recorded;
}

Cell scaled(const Samples& figure, const Tally& tally, Reason reason) {
  if (figure.count == 0) return unknown(reason);
  const bool partial = is_short(tally) || (!tally.launches_estimated &&
                                           figure.covered() + 0.5 < static_cast<double>(tally.launches));
  const bool exact = figure.count >= tally.launches && !tally.launches_estimated;
  return {std::round(figure.total()), partial ? Cell::AtLeast : exact ? Cell::Exact : Cell::Estimate};
}

Value if_timed(const Tally& tally, double ns) {
  return tally.timing.timed != 0 ? Value{ns} : unknown(why_untimed(tally));
}

Value if_extremes_known(const Tally& tally, double ns) {
  const auto& timing = tally.timing;
  return timing.timed != 0 && timing.min_ns > timing.max_ns ? unknown(why::not_recorded)
                                                            : if_timed(tally, ns);
}

}  // namespace

Tally sum_of_rows(const Profile& profile) {
  Tally sum;
  for (const auto& row : profile.rows) sum.add(row.tally);
  return sum;
}

Cell launches(const Tally& tally) {
  return {tally.launches, is_short(tally)            ? Cell::AtLeast
                          : tally.launches_estimated ? Cell::Estimate
                                                     : Cell::Exact};
}

Cell::Mark mark_of_metrics(const Tally& tally) {
  return tally.measured < tally.launches || is_short(tally) || tally.studied != 0 ? Cell::Estimate
                                                                                  : Cell::Exact;
}

std::string interval_text(const Interval& interval) {
  return fmt::format("{:.0f}..{:.0f}", std::floor(interval.low), std::ceil(interval.high));
}

Cell total_time(const Tally& tally) { return scaled(tally.time_ns, tally, why_untimed(tally)); }

Value least_time(const Tally& tally) { return if_timed(tally, std::floor(time_interval(tally).low + 1e-3)); }

Value most_time(const Tally& tally) {
  const double ns = std::ceil(time_interval(tally).high - 1e-3);
  return (is_short(tally) || std::isinf(ns)) && tally.timing.timed != 0 ? unknown(why::not_recorded)
                                                                        : if_timed(tally, ns);
}

Interval mean_time_interval(const Tally& tally) {
  const auto [low, high] = time_interval(tally);
  const double mean = mean_time(tally).number(), launches = tally.time_ns.covered();
  return {std::fmin(low / launches, mean), std::fmax(high / launches, mean)};
}

Cell time_share(const Row& row) {
  auto share = total_time(row.tally);
  if (!share.number) return share;
  if ((row.tally.caveats & caveat::kOfCounts) != 0) share.mark = Cell::Estimate;  // the whole is short too
  return row.all_kernels_ns > 0 ? Cell(100 * row.tally.time_ns.total() / row.all_kernels_ns, share.mark)
                                : unknown(why::division_by_zero);
}

Cell total_host_time(const Tally& tally) {
  Samples time = tally.host_ns;
  time.extend_to(tally.launches);
  return scaled(time, tally, why::not_recorded);
}

Cell wasted_bytes(const Tally& tally) { return scaled(tally.wasted_bytes, tally, why_uncounted(tally)); }
Cell moved_bytes(const Tally& tally) { return scaled(tally.moved_bytes, tally, why_uncounted(tally)); }

Value timed_total(const Tally& tally) { return if_timed(tally, tally.timing.total_ns); }

Value mean_time(const Tally& tally) { return if_timed(tally, tally.timing.mean_ns()); }

Cell marked_mean_time(const Tally& tally) {
  Cell mean = mean_time(tally);
  if (mean.number && tally.timing.estimated != 0) mean.mark = Cell::Estimate;
  return mean;
}

Value shortest_time(const Tally& tally) { return if_extremes_known(tally, tally.timing.min_ns); }
Value longest_time(const Tally& tally) { return if_extremes_known(tally, tally.timing.max_ns); }

Value measured_bytes(const Samples& bytes, const Tally& tally) {
  return bytes.count != 0 ? Value{bytes.sum} : unknown(why_uncounted(tally));
}

Value mean_host_time(const Tally& tally) { return tally.host_ns.mean(); }

Value device_launches(const Tally& tally) {
  const auto& children = tally.device_launches;
  if (children.missing != why::none) return unknown(children.missing);
  return children.count != 0 ? Value{children.sum} : unknown(why::not_recorded);
}

Cell least(const Samples& samples) { return samples.has_extremes() ? Cell(samples.min) : Cell(); }
Cell greatest(const Samples& samples) { return samples.has_extremes() ? Cell(samples.max) : Cell(); }

std::string caveat_text(Caveats caveats) { return fmt::to_string(fmt::join(names_of(caveats), " ")); }

std::string explain_caveat(std::string_view name) {
  return fmt::format("{}: {}", name, std::ranges::find(caveat_rows(), name, &CaveatRow::name)->meaning);
}

Caveats time_caveats() {
  return caveat::with_children | caveat::dependent_wait | caveat::unseen_atomics | caveat::shared_gpu |
         caveat::counted_time | caveat::cold_cache | caveat::other_work | caveat::kOfCounts;
}

bool takes_much_time(const Row& row) { return time_share(row).number.value_or(0) >= 10; }

std::string spread_text(const Samples& samples, Unit unit) {
  if (!samples.has_extremes()) return {};
  const auto low = format_number(samples.min, unit), high = format_number(samples.max, unit);
  return low == high ? "" : low + ".." + high;
}

Unit unit_of(const MetricInfo& metric) {
  static const std::map<std::string_view, Unit> units = {{"percent", Unit::Percent},
                                                         {"bytes", Unit::Bytes},
                                                         {"bytes/s", Unit::BytesPerSecond},
                                                         {"seconds", Unit::Seconds},
                                                         {"ns", Unit::Nanoseconds}};
  const auto found = units.find(metric.unit);
  return found != units.end() ? found->second : Unit::Number;
}

std::string metric_title(const std::string& metric) {
  return metric == kLoadEfficiency ? "Load%" : metric == kStoreEfficiency ? "Store%" : metric;
}

}  // namespace warptally::report
