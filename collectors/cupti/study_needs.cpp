#include "collectors/cupti/study_needs.h"

#include <algorithm>

#include "core/metrics/bounds.h"
#include "core/selection/series.h"

namespace warptally::cupti {
namespace {

constexpr double kAllPatchedNs = 3e9;
constexpr double kLongestRepeatNs = 1e9;
constexpr double kLeastShare = 0.01;
constexpr int kMostLineStudies = 4;
// Patched code takes this long for each access of a warp, on one multiprocessor.
constexpr double kAccessNs = 130;

}  // namespace

void StudyNeeds::set_time(OfSeries& series, double ns) {
  all_ns_ += static_cast<double>(series.launches) * (ns - std::exchange(series.ns, ns));
}

void StudyNeeds::note_launch(const Launch& launch, const std::function<bool()>& has_code) {
  const std::lock_guard lock(mutex_);
  ++launches_;
  if (const auto [kernel, is_new] = kernels_.try_emplace(launch.kernel); is_new) {
    kernel->second.has_code = has_code();
    kernel->second.is_own = kernel->second.has_code || launch.kernel->library == Library::None;
    launches_at_new_kernel_ = launches_;
  }
  OfSeries& series = series_[launch.series];
  if (const double ns = launch.series->behaviour.typical_ns(); ns != 0) set_time(series, ns);
  ++series.launches;
  all_ns_ += series.ns;
}

void StudyNeeds::note_counted(const Launch& launch) {
  constexpr double kIdle = 0.25;
  const MetricPlan& plan = launch.device->plan;
  std::vector<Value> values(plan.counters().size());
  plan.count(launch.inputs, values);
  const auto counted = [&](std::string_view name, double if_unknown) {
    const size_t place = std::ranges::find(plan.counters(), name) - plan.counters().begin();
    return place < values.size() ? values[place].number_or(if_unknown) : if_unknown;
  };
  const double ns = 1e9 * counted("gputime", 0);
  const std::lock_guard lock(mutex_);
  OfKernel& kernel = kernels_[launch.kernel];
  if (OfSeries& series = series_[launch.series]; series.ns == 0) set_time(series, ns);
  if (ns <= kernel.counted_ns) return;
  kernel.counted_ns = ns;
  kernel.accesses_per_ns =
      std::min(counted("l1_wavefronts", INFINITY), counted("warp_instructions", INFINITY) / 2) / ns;
  const double memory_ns = std::max({counted("l1_busy_ns", ns), counted("l2_busy_ns", ns),
                                     counted("dram_busy_ns", 0), counted("atomics_busy_ns", 0)});
  const double arithmetic_ns =
      std::max({counted("issue_busy_ns", 0), counted("fp64_busy_ns", 0), counted("xu_busy_ns", 0)});
  const bool is_arithmetic =
      arithmetic_ns > kLimiting * ns && memory_ns < kIdle * ns && counted("local_loads", 1) == 0;
  kernel.may_waste = !is_arithmetic && counted("tensor_busy_ns", 0) < std::max(memory_ns, kLimiting * ns);
}

// Early on, every kernel has much of the time so far.
bool StudyNeeds::is_steady(const OfKernel& kernel) const {
  return kernel.is_own || 2 * launches_ >= 3 * launches_at_new_kernel_;
}

bool StudyNeeds::awaits_count(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  OfKernel& kernel = kernels_[launch.kernel];
  return kernel.counted_ns == 0 && series_[launch.series].launches > 1 && is_steady(kernel) &&
         !std::exchange(kernel.was_awaited, true);
}

bool StudyNeeds::is_first_with_code(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  const OfKernel& kernel = kernels_[launch.kernel];
  return kernel.has_code && kernel.counted_ns == 0;
}

// Libraries have very many kernels, and those come again.
bool StudyNeeds::is_worth_saving(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  const OfKernel& kernel = kernels_[launch.kernel];
  return kernel.is_own && spent_ns_ < plan_.all_studies_ns &&
         launch.shape.threads() > 2 * kernel.saved_threads;
}

void StudyNeeds::note_saved(const Launch& launch) {
  const std::lock_guard lock(mutex_);
  kernels_[launch.kernel].saved_threads = launch.shape.threads();
}

double StudyNeeds::lines_price_ns(const Launch& launch, const OfKernel& kernel, double ns) {
  return ns + ns * kernel.accesses_per_ns * kAccessNs / launch.device->facts.sm_count;
}

StudyNeeds::Need StudyNeeds::next(const Launch& launch, bool is_repeat) {
  const std::lock_guard lock(mutex_);
  const OfKernel& kernel = kernels_[launch.kernel];
  const OfSeries& series = series_[launch.series];
  const double ns = series.ns;
  const bool matters =
      is_steady(kernel) && static_cast<double>(series.launches) * ns >= kLeastShare * all_ns_;
  if (ns < kShortLaunchNs || spent_ns_ >= plan_.all_studies_ns ||
      (is_repeat ? ns > kLongestRepeatNs : !matters))
    return {};
  if (!plan_.samples_in_window && kernel.has_code && ns > 3 * kernel.sampled_ns) return {Step::Samples, ns};
  const double price_ns = lines_price_ns(launch, kernel, ns);
  const bool takes_lines = kernel.may_waste && !series.has_lines && kernel.line_studies < kMostLineStudies &&
                           !launch.kernel->has(kLaunchesKernels) && price_ns <= plan_.patched_launch_ns &&
                           patched_ns_ + price_ns <= kAllPatchedNs;
  return {takes_lines ? Step::Lines : Step::None, ns};
}

void StudyNeeds::note_taken(const Launch& launch, const Need& need) {
  const std::lock_guard lock(mutex_);
  OfKernel& kernel = kernels_[launch.kernel];
  if (need.step == Step::Samples) kernel.sampled_ns = need.ns;
  if (need.step != Step::Lines) return;
  ++kernel.line_studies;
  series_[launch.series].has_lines = true;
  patched_ns_ += lines_price_ns(launch, kernel, need.ns);
}

void StudyNeeds::note_cost(double ns) {
  const std::lock_guard lock(mutex_);
  spent_ns_ += ns;
}

bool StudyNeeds::has_budget() {
  const std::lock_guard lock(mutex_);
  return spent_ns_ < plan_.all_studies_ns;
}

}  // namespace warptally::cupti
