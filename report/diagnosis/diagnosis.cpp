#include "report/diagnosis/diagnosis.h"

#include <cmath>

#include <fmt/format.h>

namespace warptally::report {
namespace {

// The model cannot tell a smaller saving from none.
constexpr double kLeastShare = 0.12;
constexpr uint64_t kManyLaunches = 100;
constexpr double kLaunchNs = 1500;  // of an empty kernel

struct BoundName {
  std::string_view key, words;
};
enum : size_t { kLatency = kResources, kLaunch, kSharedMemory, kBounds };
constexpr std::array<BoundName, kBounds> kBoundNames = {{{"dram", "DRAM"},
                                                         {"l2", "L2 cache"},
                                                         {"l1", "L1 cache"},
                                                         {"atomics", "atomics"},
                                                         {"issue", "instructions"},
                                                         {"tensor", "tensor cores"},
                                                         {"fp64", "FP64"},
                                                         {"xu", "special functions"},
                                                         {"latency", "latency"},
                                                         {"launch", "launch"},
                                                         {"l1", "shared mem"}}};

// Means over the shapes, weighted by their time.
struct Weighted {
  double ns = 0, sum = 0;

  void add(double value, double of_ns) { ns += of_ns, sum += value * of_ns; }
};

struct OfCause {
  double saving_ns = 0, largest_ns = 0;
  Finding largest;
};

class Diagnoser {
 public:
  explicit Diagnoser(bool has_counts) : has_counts_(has_counts) {}

  void add(const MetricBook& book, const Part& part) {
    const double time_ns = part.tally.time_ns.total(), mean_ns = part.tally.time_ns.mean().number_or(0);
    const auto seen = observe(book, part);
    const bool is_short =
        mean_ns > 0 && mean_ns < kShortLaunchNs && (!seen || !seen->is_counted || seen->top() < kLimiting);
    if (is_short) return add_short(part, time_ns, mean_ns);
    if (!seen || (!seen->is_counted && has_counts_)) return;  // the counted shapes speak for it
    judged_ns_ += time_ns;
    if (!seen->shows_every_cause()) add_blind_spots(*seen, time_ns);
    if (seen->is_counted) add_bound(*seen, time_ns);
    for (Finding& finding : findings_in(*seen)) add(std::move(finding), time_ns);
  }

  Diagnosis finish(const Tally& tally) {
    diagnosis_.time_ns = tally.time_ns.total();
    const Reason lacking = tally.unmeasured != why::none ? tally.unmeasured
                           : tally.timing.timed == 0     ? why::instrumented
                                                         : why::not_explained;
    finish_bound(lacking);
    // Shapes that could not be judged are taken to be like the rest, unless they have nearly all the time.
    if (judged_ns_ == 0 || 4 * judged_ns_ < diagnosis_.time_ns) {
      diagnosis_.saving_ns = unknown(lacking);
      return std::move(diagnosis_);
    }
    if (short_launches_ < kManyLaunches) causes_.erase("launch_overhead");
    double left = 1;
    for (auto& [cause, found] : causes_) {
      found.largest.share = found.saving_ns / judged_ns_;
      if (found.largest.share < kLeastShare) continue;
      left *= 1 - found.largest.share;
      diagnosis_.findings.push_back(std::move(found.largest));
    }
    std::ranges::stable_sort(diagnosis_.findings, std::greater(), &Finding::share);
    // What could hide in so little of the time would be too small for a finding.
    const bool may_hide = diagnosis_.findings.empty() && half_seen_ns_ > kLeastShare * judged_ns_;
    diagnosis_.saving_ns = {std::round((1 - left) * diagnosis_.time_ns),
                            may_hide ? why::causes_unseen : why::none};
    return std::move(diagnosis_);
  }

 private:
  void add(Finding finding, double time_ns) {
    OfCause& found = causes_[finding.cause];
    const double saving_ns = finding.share * time_ns;
    found.saving_ns += saving_ns;
    if (saving_ns <= found.largest_ns) return;
    found.largest_ns = saving_ns;
    found.largest = std::move(finding);
  }

  void add_short(const Part& part, double time_ns, double mean_ns) {
    judged_ns_ += time_ns;
    short_launches_ += part.tally.launches;
    bounds_[kLaunch].add(0, time_ns);
    add({"launch_overhead", std::fmin(kLaunchNs / mean_ns, 0.9),
         fmt::format("Launch overhead: a launch takes {:.1f} us, much of it to start and end",
                     mean_ns / 1000),
         "Give each launch more work, or fuse it with its neighbours. A CUDA graph saves the host's time "
         "too."},
        time_ns);
  }

  void add_blind_spots(const Observation& seen, double time_ns) {
    half_seen_ns_ += time_ns;
    diagnosis_.lacks_units |= seen.is_counted && !seen.is_whole;
    diagnosis_.lacks_lanes |= seen.is_counted && seen.is_arithmetic() && !known(seen.lanes);
    diagnosis_.lacks_lines |= !seen.has_lines && !seen.is_arithmetic() && seen.busiest() != kTensor;
  }

  void add_bound(const Observation& seen, double time_ns) {
    diagnosis_.is_counted = true;
    if (known(seen.dram_bytes)) dram_rate_.add(1e9 * seen.dram_bytes.number() / seen.ns, time_ns);
    const bool is_shared =
        seen.busiest() == kL1 && 2 * seen.shared_wavefronts.number_or(0) > seen.l1_wavefronts;
    if (seen.busiest() == kAtomicUnit && !seen.has_atomic_load) return;
    if (seen.pressure() >= 1) {
      bounds_[is_shared ? size_t{kSharedMemory} : size_t{seen.busiest()}].add(seen.top(), time_ns);
    } else if (seen.is_whole) {
      bounds_[kLatency].add(seen.top(), time_ns);
    }
  }

  void finish_bound(Reason lacking) {
    const size_t most = std::ranges::max_element(bounds_, {}, &Weighted::ns) - bounds_.begin();
    double bounded_ns = 0;
    for (const Weighted& bound : bounds_) bounded_ns += bound.ns;
    diagnosis_.dram_bytes_per_s = dram_rate_.ns != 0
                                      ? Value{dram_rate_.sum / dram_rate_.ns}
                                      : unknown(diagnosis_.is_counted ? why::not_on_chip : lacking);
    if (bounded_ns == 0 || 4 * bounded_ns < diagnosis_.time_ns) {
      diagnosis_.no_bound =
          diagnosis_.is_counted && lacking == why::not_explained ? why::unit_unseen : lacking;
      diagnosis_.bound_percent = unknown(diagnosis_.no_bound);
      return;
    }
    diagnosis_.no_bound = why::none;
    diagnosis_.bound = kBoundNames[most].key;
    diagnosis_.bound_words = kBoundNames[most].words;
    diagnosis_.bound_percent =
        most == kLaunch ? unknown(why::no_peak) : Value{100 * bounds_[most].sum / bounds_[most].ns};
  }

  const bool has_counts_;
  Diagnosis diagnosis_;
  double judged_ns_ = 0;
  double half_seen_ns_ = 0;  // of that, where some cause could not be looked for
  uint64_t short_launches_ = 0;
  std::array<Weighted, kBounds> bounds_;
  Weighted dram_rate_;
  std::map<std::string_view, OfCause> causes_;
};

}  // namespace

Diagnosis diagnose(const Profile& profile, const Row& row) {
  if (row.parts.empty()) return {};
  Diagnoser diagnoser(profile.book.has_bounds() && row.tally.measured != 0 && !row.tally.is_largely_lost());
  for (const Part& part : row.parts) diagnoser.add(profile.book, part);
  return diagnoser.finish(row.tally);
}

}  // namespace warptally::report
