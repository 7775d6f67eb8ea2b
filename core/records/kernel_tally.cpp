#include "core/records/kernel_tally.h"

#include <algorithm>
#include <cmath>

#include "core/metrics/catalogue.h"

namespace warptally {
namespace {

void add_line(const SourceLine& entry, double others, Tally& tally) {
  const bool has_source = !entry.file.empty();
  const LineKey key{has_source ? entry.file : entry.function, has_source,
                    has_source ? entry.line : entry.offset, std::string(entry.op)};
  LineTally line{
      {}, std::string(entry.pattern), entry.stride_bytes, line_value("wasted_bytes", entry.counters).number};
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
  ++tally.launches;
  tally.caveats |= launch.caveats;
  if (launch.resources) tally.resources = launch.resources;
  if (const double ns = launch.duration_ns.number; known(launch.duration_ns)) {
    tally.add_time({1, ns, ns, ns});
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
  book.add_counters(launch.counters, 1, others, tally);
  if (!launch.lines) return;
  for (const auto& entry : *launch.lines) add_line(entry, others, tally);
}

Tally& KernelTally::recorded(const Shape& shape, bool room) {
  if (room) return shapes_[shape].recorded;
  const auto found = shapes_.find(shape);
  return found == shapes_.end() ? rest_ : found->second.recorded;
}

void KernelTally::set_totals(const ShapeRecord& record, bool room) {
  if (!room && !shapes_.contains(record.shape)) return;
  auto& shape = shapes_[record.shape];
  shape.launches = record.launches;
  shape.timing = record.timing;
}

void KernelTally::visit_grown_shapes(RecordVisitor& visitor, std::string_view mangled) {
  for (auto& [shape, parts] : shapes_) {
    if (parts.launches == parts.recorded.launches) continue;
    ShapeRecord record{mangled, shape, parts.recorded.launches, parts.recorded.timing};
    record.timing.untimed = parts.recorded.untimed;
    parts.launches = record.launches;
    visitor.on_shape(record);
  }
}

void KernelTally::set_totals(const KernelRecord& record, MetricBook& book) {
  auto& totals = totals_.emplace();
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

void KernelTally::add_unrecorded(const Tally& seen, MetricBook& book, Tally& rest) const {
  if (!totals_) return;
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
  if (unseen == 0) return;
  std::vector<NamedValue> counters;
  for (size_t i = 0; i < totals.counters.size(); ++i) {
    const auto& all = totals.counters[i];
    if (all.count == 0 && all.missing == why::none) continue;
    counters.push_back({book.counters()[i], {all.sum - peek(seen.counters, i).sum, all.missing}});
  }
  rest.measured += unseen;
  book.add_counters(counters, unseen, 0, rest);
}

std::map<std::optional<Shape>, Tally> KernelTally::by_shape(MetricBook& book) const {
  std::map<std::optional<Shape>, Tally> tallies;
  Tally seen = rest_;
  for (const auto& [shape, parts] : shapes_) {
    auto& tally = tallies[shape] = parts.recorded;
    tally.launches = std::max(tally.launches, parts.launches);
    if (parts.timing.timed >= tally.timing.timed && parts.timing.covered() > tally.timing.covered())
      tally.set_time(parts.timing);
    if (parts.timing.untimed != why::none) tally.untimed = parts.timing.untimed;
    tally.weigh();
    tally.extend();
    seen.add(tally);
    if (const auto study = studies_.find(shape); study != studies_.end()) tally.add_study(study->second);
  }
  auto& rest = tallies[std::nullopt] = rest_;
  add_unrecorded(seen, book, rest);
  rest.weigh();
  rest.extend();
  for (auto& [shape, tally] : tallies) {
    tally.caveats |= rest.caveats;
    if (tally.untimed == why::none) tally.untimed = rest.untimed;
    if (tally.unmeasured == why::none) tally.unmeasured = rest.unmeasured;
  }
  return tallies;
}

// A shape that was picked by chance, from among others that were not, has more weight than launches.
Tally KernelTally::stand_ins() const {
  Tally all;
  for (const auto& [shape, parts] : shapes_) {
    const Tally& recorded = parts.recorded;
    const double spare =
        recorded.weights() - static_cast<double>(std::max(parts.launches, recorded.launches));
    if (spare > 0 && recorded.lost == 0 && recorded.measured != 0 &&
        (recorded.measured == 1 || parts.launches == 0))
      all.add(recorded.as_others(std::fmin(spare, recorded.others)));
  }
  return all;
}

Tally KernelTally::total(MetricBook& book) const {
  Tally sum;
  for (const auto& [shape, tally] : by_shape(book)) sum.add(tally);
  if (sum.measured == 0) sum.lost = static_cast<double>(sum.launches);
  if (const double unpicked = static_cast<double>(sum.launches) - sum.weights(); unpicked >= 1) {
    Tally others = stand_ins();
    others.launches = std::llround(unpicked);
    others.weigh();
    others.launches = 0;
    sum.add(others);
  }
  sum.extend();
  for (auto& [requested, moved, uncertainty] : sum.accesses) {
    if (sum.studied == 0 || requested.count == 0) continue;
    const double unstudied = std::fmax(static_cast<double>(sum.launches) / requested.covered() - 1, 0);
    uncertainty.add_blind({unstudied * requested.total(), unstudied * moved.total()});
  }
  return sum;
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
  double weights = rest_.weights(), records = static_cast<double>(rest_.launches);
  for (const auto& [shape, parts] : shapes_) {
    weights += parts.recorded.weights();
    records += static_cast<double>(parts.recorded.launches);
  }
  return totals_ && weights > records ? static_cast<double>(totals_->launches) / weights : 0;
}

bool KernelTally::every_launch_recorded() const {
  uint64_t recorded = rest_.launches;
  for (const auto& [shape, parts] : shapes_) recorded += parts.recorded.launches;
  return !totals_ || recorded >= totals_->launches;
}

}  // namespace warptally
