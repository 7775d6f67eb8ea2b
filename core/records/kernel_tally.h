#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/records/estimate.h"
#include "core/records/metric_book.h"

namespace warptally {

// Gives a sampled launch its metrics and, if it was measured, its counters. `unmeasured` hides all metrics.
void set_values(LaunchRecord& launch, const MetricPlan& plan, std::span<const Value> counters,
                Reason unmeasured);

// The one way in which launches add up, for the library's totals, reports, nvprof's tables and joined runs.
void add_launch(const LaunchRecord& launch, MetricBook& book, Tally& tally);

// What tells the series of one kernel apart.
struct SeriesKey {
  Shape shape;
  uint64_t device = 0;

  auto operator<=>(const SeriesKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

inline SeriesKey series_of(const LaunchRecord& launch) { return {launch.shape, launch.device}; }

// One kernel in one process. It joins the launch records, which sampling thins out, with the totals, which
// cover every launch but may be older in a file that was cut short.
class KernelTally {
 public:
  // The tally for a launch record of this series. Without `room`, a new series joins the rest.
  Tally& recorded(const SeriesKey& key, bool room);
  // The same for a `study` record.
  Tally& studied(const Shape& shape) { return studies_[shape]; }
  Tally& rest();
  void set_totals(const ShapeRecord& record, bool room);
  void set_totals(const KernelRecord& record, MetricBook& book);
  // Later counts than the totals have. Without a key, those of the rest.
  void set_launches(const std::map<std::optional<SeriesKey>, uint64_t>& launches);
  // Shows the totals of the series that have gained launches or time since the last time.
  void visit_grown_shapes(RecordVisitor& visitor, const KernelName& name);
  size_t shapes() const { return series_.size(); }

  // Each series scaled to all its launches, and without a key what belongs to none of them.
  std::map<std::optional<SeriesKey>, Tally> by_series(const MetricBook& book) const;
  // Their sum, with an estimate for the series that have no sample.
  Tally total(const MetricBook& book) const;
  // Of the studied shape whose threads are nearest in number. None without studies.
  const std::pair<const Shape, Tally>* nearest_study(const Shape& shape) const;
  // None where it ran on several, or its records do not say.
  std::optional<uint64_t> only_device() const;
  bool every_launch_recorded() const;
  // What makes the weights of its records add up to its launches. 0 where they have none.
  double launches_per_weight() const;

 private:
  SeriesKey join_devices(const Shape& shape);
  Tally rest_so_far() const { return rest_ ? *rest_ : Tally(); }
  Tally stand_ins() const;
  Tally unrecorded(const Tally& seen, const MetricBook& book) const;

  std::map<SeriesKey, Observed> series_;
  std::map<Shape, Tally> studies_;
  // Made when first needed. A tally is large, and most kernels of a running program need neither.
  std::unique_ptr<Tally> rest_, totals_;
};

// The `kernel` record of a kernel's total. Its names last as long as `names` and `book`.
KernelRecord kernel_record(const Names& names, const Tally& total, const MetricBook& book);

}  // namespace warptally
