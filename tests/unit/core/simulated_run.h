#pragma once

#include <functional>

#include "core/records/gap_times.h"
#include "core/records/kernel_tally.h"
#include "core/selection/selector.h"
#include "tests/unit/core/parsed_settings.h"

namespace warptally {

// The real sampler, windows, lease and tallies, as the counters engine uses them. Only launches and
// measuring move the clock.
class SimulatedRun {
 public:
  static constexpr double kReplacingNs = 270e6;

  struct Work {
    uint32_t blocks = 1;
    double waste_factor = 1;  // moved bytes for each requested one
    double ns = 2000;
    double size = 1;  // of its requests, beside the usual
    double cost_ns = 6e5;
    const char* kernel = "k";
    bool follows_unload = false;
    double idle_ns = 0;  // before it
    bool whole_words = true;
  };
  struct OfShape {
    ShapeRecord totals;
    GapTimes gap_times = {};
    uint64_t in_gaps = 0;
  };
  struct OfKernel {
    Traffic truth;
    double true_ns = 0;
    KernelTally tally;
    std::map<Shape, OfShape> shapes;
  };

  explicit SimulatedRun(std::initializer_list<OptionValues::value_type> options = {}, bool timed = true)
      : settings_(parsed_settings(options)), timed_(timed) {}

  // Whether it was measured.
  bool launch(const Work& work) {
    const Shape shape{{work.blocks, 1, 1}, {256, 1, 1}};
    const Traffic traffic{1024.0 * work.blocks * work.size,
                          1024.0 * work.blocks * work.size * work.waste_factor};
    OfKernel& kernel = kernels[work.kernel];
    kernel.truth.requested += traffic.requested;
    kernel.truth.moved += traffic.moved;
    kernel.true_ns += work.ns;
    OfShape& of_shape = kernel.shapes.try_emplace(shape, OfShape{{.shape = shape}}).first->second;
    ++of_shape.totals.launches;
    native_ns += work.idle_ns + work.ns;
    now_ns += work.idle_ns;

    Choice choice = selector.choose({selector.kernels.find(work.kernel), shape});
    if (work.follows_unload) since_unload_ = 0;
    const bool is_measured = choice.sampled && take_counters();
    if (choice.sampled && !is_measured) selector.sampler.skip(choice);
    if (since_unload_) ++*since_unload_;
    is_measured ? measure(choice, work, traffic, kernel.tally.recorded({shape}, true))
                : trace(*choice.series, work.ns, of_shape);
    now_ns += work.ns;
    if (selector.ledger.is_limited() && selector.lease.is_over()) {
      selector.lease.end();
      is_resting_ = true;
    }
    return is_measured;
  }

  Tally total(const std::string& name = "k") {
    OfKernel& kernel = kernels.at(name);
    for (auto& [shape, of_shape] : kernel.shapes) {
      auto& [totals, gap_times, in_gaps] = of_shape;
      const double mean_ns = gap_times.mean_ns(totals.launches);
      totals.timing.estimated = mean_ns != 0 ? in_gaps : 0;
      totals.timing.estimated_ns = mean_ns * static_cast<double>(in_gaps);
      kernel.tally.set_totals(totals, true);
    }
    return kernel.tally.total(book);
  }
  double true_efficiency(const std::string& name = "k") const {
    return 100 * kernels.at(name).truth.requested / kernels.at(name).truth.moved;
  }

  double now_ns = 1;
  double native_ns = 0;
  uint64_t carried = 0, traced = 0, rests = 0;
  MetricBook book;
  std::map<std::string, OfKernel> kernels;

 private:
  Settings settings_;

 public:
  Selector selector{settings_, [this] { return static_cast<uint64_t>(now_ns); }};

 private:
  bool take_counters() {
    if (since_unload_) {
      if (!selector.lease.affords_replacing(*since_unload_)) return false;
      selector.lease.note_replacing(kReplacingNs, *std::exchange(since_unload_, std::nullopt));
      now_ns += kReplacingNs;
    }
    if (std::exchange(is_resting_, false)) {
      now_ns += Lease::kTakingNs;
      ++rests;
    }
    selector.lease.note_taking(Lease::kTakingNs);
    selector.lease.begin();
    return true;
  }

  void measure(const Choice& choice, const Work& work, const Traffic& traffic, Tally& tally) {
    now_ns += work.cost_ns;
    carried += choice.weight.carried;
    selector.sampler.charge(*choice.series, work.ns + work.cost_ns);
    choice.series->behaviour.add_sample(work.waste_factor);
    add_launch({.measured = true,
                .weight = choice.weight.launches,
                .whole_words = work.whole_words,
                .duration_ns = unknown(why::instrumented),
                .metrics = {{kLoadEfficiency, {100 / work.waste_factor}}},
                .counters = {{"gld_requested_bytes", {traffic.requested}},
                             {"gld_sectors", {traffic.moved / kSectorBytes}}}},
               book, tally);
  }

  void trace(Series& series, double ns, OfShape& of_shape) {
    selector.lease.note_launches(1, false);
    if (!timed_) return;
    const uint64_t now = selector.ledger.now();
    const auto need = series.timing_need();
    const auto turn = selector.ledger.is_limited() ? windows_.next(need, now) : TimingWindows::Turn::None;
    if (turn == TimingWindows::Turn::Open) windows_.open(need, now);
    if (turn == TimingWindows::Turn::Close) windows_.close(now);
    if (windows_.current() == 0) {
      ++of_shape.in_gaps;
      return;
    }
    ++traced;
    series.note_traced();
    series.behaviour.add_time(windows_.current(), ns);
    of_shape.gap_times.add(windows_.current(), of_shape.totals.launches - 1, ns);
    of_shape.totals.timing.windows = series.behaviour.windows();
    of_shape.totals.timing.add(Value{ns});
  }

  const bool timed_;
  TimingWindows windows_{selector.ledger, settings_.seed};
  std::optional<uint64_t> since_unload_;  // in launches, while the profiler is stale
  bool is_resting_ = false;
};

}  // namespace warptally
