#include "core/records/kernel_tally.h"

#include <algorithm>
#include <cmath>

#include "core/metrics/catalogue.h"
#include "core/support/prefetch.h"

namespace warptally {
namespace {

void add_line(const SourceLine& entry, double others, Tally& tally) {
  const bool has_source = !entry.file.empty();
  const LineKey key{has_source ? entry.file : entry.function, has_source,
                    has_source ? entry.line : entry.offset, std::string(entry.op)};
  LineTally line{{},
                 std::string(entry.pattern),
                 entry.stride_bytes,
                 line_value("wasted_bytes", entry.counters).number()};
  for (const double counter : entry.counters) line.counters.emplace_back().add({counter}, others);
  tally.lines[key].add(line);
}

Reason first_reason(const std::vector<NamedValue>& metrics) {
  return metrics.empty() ? why::none : metrics.front().value.missing;
}

}  // namespace

void set_values(LaunchRecord& launch, const MetricPlan& plan, std::span<const Value> counters,
                Reason unmeasured) {
  for (size_t i = 0; launch.measured && i < counters.size(); ++i)
    launch.counters.push_back({plan.counters()[i], counters[i]});
  std::vector<Value> metrics(plan.metrics().size(), unknown(unmeasured));
  if (unmeasured == why::none) plan.derive(counters, metrics);
  for (size_t i = 0; i < metrics.size(); ++i) {
    const std::string& name = plan.metrics()[i].name;
    launch.metrics.push_back({name, qualified(name, metrics[i], launch.caveats)});
  }
}

void add_launch(const LaunchRecord& launch, MetricBook& book, Tally& tally) {
  // Among thousands of kernels a tally is seldom in the cache, and its lines would otherwise come one by one.
  if (launch.measured) {
    prefetch_for_writing(&tally, sizeof(Tally));
    prefetch_for_writing(tally.counters.data(), tally.counters.size() * sizeof(Samples));
    prefetch_for_writing(tally.metrics.data(), tally.metrics.size() * sizeof(Samples));
  }
  ++tally.launches;
  tally.caveats |= launch.caveats;
  if (launch.resources) tally.resources = launch.resources;
  if (known(launch.duration_ns)) {
    const double ns = launch.duration_ns.number();
    tally.add_time({1, ns, ns, ns});
    tally.counted_times += (launch.caveats & caveat::counted_time) != 0 ? 1 : 0;
  } else {
    note_untimed(tally.untimed, launch.duration_ns.missing);
  }
  const auto weight = static_cast<double>(launch.weight.value_or(1));
  const double others = launch.measured ? std::fmax(weight - 1, 0) : 0;
  size_t guess = 0;
  for (const auto& [name, value] : launch.metrics) {
    const size_t index = book.add_metric(name, guess);
    guess = index + 1;
    slot(tally.metrics, index).add(value, others);
  }
  if (!launch.measured) {
    const Reason reason = first_reason(launch.metrics);
    if (reason != why::none) tally.lost += weight;
    if (tally.unmeasured == why::none) tally.unmeasured = reason;
    return;
  }
  ++tally.measured;
  tally.others += others;
  tally.may_be_narrow = tally.may_be_narrow || !launch.whole_words;
  book.add_counters(launch.counters, 1, others, tally);
  if (!launch.lines) return;
  for (const auto& entry : *launch.lines) add_line(entry, others, tally);
}

Tally& KernelTally::rest() {
  if (!rest_) rest_ = std::make_unique<Tally>();
  return *rest_;
}

Tally& KernelTally::recorded(const SeriesKey& key, bool room) {
  if (room) return series_[key].recorded;
  const auto found = series_.find(key);
  return found == series_.end() ? rest() : found->second.recorded;
}

// Makes one series of a shape's launches on all devices.
SeriesKey KernelTally::join_devices(const Shape& shape) {
  const auto first = series_.lower_bound({shape});
  if (first == series_.end() || first->first.shape != shape)
    return {shape, series_.empty() ? 0 : series_.begin()->first.device};
  for (auto next = std::next(first); next != series_.end() && next->first.shape == shape;) {
    first->second.add(next->second);
    next = series_.erase(next);
  }
  return first->first;
}

void KernelTally::set_totals(const ShapeRecord& record, bool room) {
  const SeriesKey key = record.device ? SeriesKey{record.shape, *record.device} : join_devices(record.shape);
  if (!room && !series_.contains(key)) return;
  auto& observed = series_[key];
  observed.launches = record.launches;
  observed.timing = record.timing;
}

void KernelTally::set_launches(const std::map<std::optional<SeriesKey>, uint64_t>& launches) {
  if (!totals_) totals_ = std::make_unique<Tally>();
  totals_->launches = 0;
  for (const auto& [key, count] : launches) {
    if (key) series_[*key].launches = count;
    totals_->launches += count;
  }
}

void KernelTally::visit_grown_shapes(RecordVisitor& visitor, const KernelName& name) {
  for (auto& [key, observed] : series_) {
    const Tally& recorded = observed.recorded;
    if (observed.launches == recorded.launches &&
        observed.timing.estimated_ns == recorded.timing.estimated_ns &&
        observed.timing.overlap_ns == recorded.timing.overlap_ns)
      continue;
    ShapeRecord record{name.mangled, name.twin, key.shape, recorded.launches, recorded.timing, key.device};
    record.timing.untimed = recorded.untimed;
    observed.launches = record.launches;
    observed.timing.estimated_ns = record.timing.estimated_ns;
    observed.timing.overlap_ns = record.timing.overlap_ns;
    visitor.on_shape(record);
  }
}

void KernelTally::set_totals(const KernelRecord& record, MetricBook& book) {
  totals_ = std::make_unique<Tally>();
  Tally& totals = *totals_;
  totals.launches = record.launches;
  totals.measured = record.measured;
  totals.caveats = record.caveats;
  totals.timing = record.timing;
  totals.untimed = record.timing.untimed;
  if (record.measured == 0) totals.unmeasured = first_reason(record.metrics);
  totals.device_launches.add(record.device_launches);
  totals.host_ns.add_sum({record.host_ns}, record.host_timed);
  if (record.measured != 0) book.add_counters(record.counters, record.measured, 0, totals);
  for (const auto& [name, value] : record.metrics) slot(totals.metrics, book.add_metric(name)).add(value);
}

// The rest, with what the totals have beyond the launches that were `seen`.
Tally KernelTally::unrecorded(const Tally& seen, const MetricBook& book) const {
  Tally rest = rest_so_far();
  if (!totals_) return rest;
  const auto& totals = *totals_;
  rest.launches += totals.launches - std::min(totals.launches, seen.launches);
  rest.device_launches = totals.device_launches;
  rest.caveats |= totals.caveats;
  rest.host_ns = totals.host_ns;
  if (totals.untimed != why::none) rest.untimed = totals.untimed;
  if (totals.unmeasured != why::none) rest.unmeasured = totals.unmeasured;
  if (const auto& all = totals.timing;
      all.timed > seen.timing.timed && all.total_ns >= seen.timing.total_ns) {
    rest.add_time(
        {all.timed - seen.timing.timed, all.total_ns - seen.timing.total_ns, all.min_ns, all.max_ns});
  }
  if (const auto& all = totals.timing;
      all.estimated > seen.timing.estimated && all.estimated_ns >= seen.timing.estimated_ns) {
    rest.add_time({.estimated = all.estimated - seen.timing.estimated,
                   .estimated_ns = all.estimated_ns - seen.timing.estimated_ns});
  }

  const uint64_t unseen = totals.measured - std::min(totals.measured, seen.measured);
  for (size_t i = 0; i < totals.metrics.size(); ++i) {
    const auto& metric = totals.metrics[i];
    slot(rest.metrics, i)
        .add_sum({metric.sum * static_cast<double>(unseen), metric.missing}, unseen * metric.count);
  }
  if (unseen == 0) return rest;
  std::vector<MetricBook::IndexedValue> counters;
  for (size_t i = 0; i < totals.counters.size(); ++i) {
    const auto& all = totals.counters[i];
    if (all.count != 0 || all.missing != why::none)
      counters.push_back({i, {all.sum - peek(seen.counters, i).sum, all.missing}});
  }
  rest.measured += unseen;
  rest.may_be_narrow = true;
  book.add_counters(counters, unseen, 0, rest);
  return rest;
}

std::map<std::optional<SeriesKey>, Tally> KernelTally::by_series(const MetricBook& book) const {
  std::map<std::optional<SeriesKey>, Tally> tallies;
  Tally seen = rest_so_far();
  for (const auto& [key, observed] : series_) {
    auto& tally = tallies[key] = estimate(observed);
    seen.add(tally);
    if (const auto study = studies_.find(key.shape); study != studies_.end())
      tally = with_study(std::move(tally), study->second);
  }
  const Tally& rest = tallies[std::nullopt] = estimate({unrecorded(seen, book)});
  for (auto& [key, tally] : tallies) {
    tally.caveats |= rest.caveats;
    if (tally.untimed == why::none) tally.untimed = rest.untimed;
    if (tally.unmeasured == why::none) tally.unmeasured = rest.unmeasured;
  }
  return tallies;
}

// A shape that was picked by chance, from among others that were not, has more weight than launches.
Tally KernelTally::stand_ins() const {
  Tally all;
  for (const auto& [key, observed] : series_) {
    const Tally& recorded = observed.recorded;
    const double spare =
        recorded.weights() - static_cast<double>(std::max(observed.launches, recorded.launches));
    if (spare > 0 && recorded.lost == 0 && recorded.measured != 0 &&
        (recorded.measured == 1 || observed.launches == 0))
      all.add(as_others(recorded, std::fmin(spare, recorded.others)));
  }
  return all;
}

Tally KernelTally::total(const MetricBook& book) const {
  Tally sum;
  const auto all = by_series(book);
  std::multimap<uint64_t, const Tally*> by_threads;
  for (const auto& [key, tally] : all) {
    sum.add(tally);
    if (key) by_threads.emplace(key->shape.threads(), &tally);
  }
  sum.time_ns = time_of_shapes(by_threads, all.at(std::nullopt));
  if (sum.measured == 0) sum.lost = static_cast<double>(sum.launches);
  if (const double unpicked = static_cast<double>(sum.launches) - sum.weights(); unpicked >= 1)
    sum.add(standing_in(stand_ins(), unpicked));
  return with_doubt_of_unstudied(extended(std::move(sum)));
}

std::optional<uint64_t> KernelTally::only_device() const {
  const auto is_elsewhere = [&](const auto& each) {
    return each.first.device != series_.begin()->first.device;
  };
  if (series_.empty() || std::ranges::any_of(series_, is_elsewhere)) return std::nullopt;
  return series_.begin()->first.device;
}

const std::pair<const Shape, Tally>* KernelTally::nearest_study(const Shape& shape) const {
  const auto distance = [&](const auto& study) {
    return std::pair(
        std::abs(std::log(static_cast<double>(study.first.threads()) / static_cast<double>(shape.threads()))),
        study.first != shape);
  };
  return studies_.empty() ? nullptr : &*std::ranges::min_element(studies_, {}, distance);
}

double KernelTally::launches_per_weight() const {
  double weights = rest_ ? rest_->weights() : 0;
  double records = rest_ ? static_cast<double>(rest_->launches) : 0;
  for (const auto& [key, observed] : series_) {
    weights += observed.recorded.weights();
    records += static_cast<double>(observed.recorded.launches);
  }
  return totals_ && weights > records ? static_cast<double>(totals_->launches) / weights : 0;
}

bool KernelTally::every_launch_recorded() const {
  uint64_t recorded = rest_ ? rest_->launches : 0;
  for (const auto& [key, observed] : series_) recorded += observed.recorded.launches;
  return !totals_ || recorded >= totals_->launches;
}

KernelRecord kernel_record(const Names& names, const Tally& total, const MetricBook& book) {
  KernelRecord record{.names = names,
                      .launches = total.launches,
                      .caveats = total.caveats,
                      .timing = total.timing,
                      .host_ns = total.host_ns.sum,
                      .host_timed = total.host_ns.count};
  record.timing.untimed = total.untimed;
  book.summarise(total, record);
  return record;
}

}  // namespace warptally
