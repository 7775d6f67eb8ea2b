#pragma once

#include <map>
#include <optional>
#include <string>

#include "report/metric_book.h"
#include "report/tally.h"

namespace warptally::report {

void add_launch(const LaunchRecord& launch, MetricBook& book, Tally& tally);

// One kernel in one process. It joins the launch records, which sampling thins out, with the totals, which
// cover every launch but may be older in a file that was cut short.
class KernelTally {
 public:
  // The tally for a launch record of this shape. Without `room`, a new shape joins the rest.
  Tally& recorded(const Shape& shape, bool room);
  void set_totals(const ShapeRecord& record);
  void set_totals(const KernelRecord& record, MetricBook& book);
  size_t shapes() const { return shapes_.size(); }

  // Each shape scaled to all its launches, and without a shape what belongs to none of them.
  std::map<std::optional<Shape>, Tally> by_shape(MetricBook& book) const;
  // Their sum, in which shapes without a sample count as the kernel's mean.
  Tally total(MetricBook& book) const;
  bool every_launch_recorded() const;

 private:
  struct ShapeTally {
    Tally recorded;
    uint64_t launches = 0;
    Timing timing;
  };

  void add_unrecorded(const Tally& seen, MetricBook& book, Tally& rest) const;

  std::map<Shape, ShapeTally> shapes_;
  Tally rest_;
  std::optional<Tally> totals_;
};

}  // namespace warptally::report
