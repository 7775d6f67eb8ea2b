#include "core/records/totals.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/selection/series.h"

namespace warptally {

Totals::OfKernel& Totals::change(const Kernel* kernel) {
  auto& found = by_kernel_[kernel];
  if (found == nullptr) found = &kernels_.emplace_back(OfKernel{kernel});
  found->changed = true;
  return *found;
}

void Totals::add(const DeviceRecord& device) {
  for (const auto& metric : device.metrics) book_.describe(metric);
  has_bounds_ = book_.has_bounds();
}

void Totals::add_children(const Launch& launch) {
  for (const auto& [kernel, launches] : launch.children) change(kernel).device_launches += launches;
  if (children_unknown != why::none || (launch.measured() && !launch.graph)) return;
  children_unknown = launch.graph ? why::not_traced : launch.sampled ? launch.unmeasured : why::not_sampled;
  for (OfKernel& each : kernels_) each.changed = true;
}

// A kernel that may wait can seem to run beside all others.
void Totals::add_run(const Launch& launch, const LaunchRecord& record, OfKernel& kernel, Tally& tally) {
  constexpr size_t kMostAtOnce = 8192;  // several times what the GPU's queues hold, and so can reorder
  if (launch.untimed != why::none || launch.kernel->library == Library::Communication ||
      launch.kernel->has(kMayWait))
    return;
  Runs& runs = runs_[record.device];
  runs.spans.push_back({launch.start_ns, launch.start_ns + launch.duration_ns});
  runs.owners.emplace_back(&kernel, &tally);
  if (runs.spans.size() == kMostAtOnce) book_overlaps(runs);
}

void Totals::book_overlaps(Runs& runs) {
  const std::vector<double> overlaps = overlaps_of(runs.spans);
  for (size_t i = 0; i < overlaps.size(); ++i) {
    if (overlaps[i] < 1) continue;
    runs.owners[i].first->changed = true;
    runs.owners[i].second->timing.overlap_ns += overlaps[i];
  }
  runs = {};
}

void Totals::add(const Launch& launch, const LaunchRecord& record) {
  OfKernel& kernel = change(launch.kernel);
  Tally& tally = launch.own_series ? kernel.tally.recorded(series_of(record), true) : kernel.tally.rest();
  add_launch(record, book_, tally);
  if (has_bounds_) add_run(launch, record, kernel, tally);
  kernel.is_in_graph = kernel.is_in_graph || launch.graph;
  if (launch.series != nullptr) tally.timing.windows = launch.series->behaviour.windows();
  if (launch.host_ns) tally.host_ns.add(Value{static_cast<double>(*launch.host_ns)});
  if (launch.kernel->has(kLaunchesKernels)) add_children(launch);
  Running<SiteRecord>* site = nullptr;
  if (launch.stack != nullptr) {
    site = &sites_.try_emplace(launch.stack->id, launch.stack, Running<SiteRecord>()).first->second.second;
    ++site->record.launches;
    site->record.timing.add(record.duration_ns);
    site->changed = true;
  }
  const bool is_in_gap = launch.untimed == why::between_windows;
  Timing estimate;  // for its ranges, which cannot be revised
  if (launch.series != nullptr && !launch.graph && (is_in_gap || launch.window != 0)) {
    Gaps& gaps = gaps_.try_emplace(launch.series, Gaps{&kernel, &tally, site}).first->second;
    if (known(record.duration_ns)) gaps.times.add(launch.window, launch.place, record.duration_ns.number());
    gaps.launches += is_in_gap ? 1 : 0;
    if (const double ns = launch.series->behaviour.recent_ns(); is_in_gap && ns != 0)
      estimate = {.estimated = 1, .estimated_ns = ns};
  }
  if (!launch.ranges) return;
  const auto& enclosing = launch.ranges->ranges;
  for (auto range = enclosing.begin(); range != enclosing.end(); ++range) {
    const bool outermost_of_its_name = std::find(enclosing.begin(), range, *range) == range;
    if (!(*range)->kept || !outermost_of_its_name) continue;
    auto& [inside, changed] = ranges_[range->get()];
    ++inside.launches;
    inside.timing.add(record.duration_ns);
    inside.timing.add(estimate);
    changed = true;
  }
}

void Totals::follow_gaps() {
  for (auto& [series, gaps] : gaps_) {
    const uint64_t quiet = series->count->quiet, more = quiet - std::exchange(gaps.quiet, quiet);
    gaps.launches += more;
    gaps.tally->launches += more;
    if (gaps.launches == 0) continue;
    const double mean_ns = gaps.times.mean_ns(quiet + series->count->watched);
    const uint64_t estimated = mean_ns != 0 ? gaps.launches : 0;
    // Whole nanoseconds, so that revisions leave no rounding behind.
    const Timing change{
        .estimated = estimated - gaps.booked.estimated,
        .estimated_ns = std::round(mean_ns * static_cast<double>(estimated)) - gaps.booked.estimated_ns};
    if (more == 0 && change.estimated == 0 && change.estimated_ns == 0) continue;
    gaps.booked.add(change);
    gaps.tally->add_time(change);
    gaps.kernel->changed = true;
    if (gaps.site == nullptr) continue;
    gaps.site->record.timing.add(change);
    gaps.site->changed = true;
  }
}

void Totals::add_dropped(const Kernel* kernel, const std::optional<SeriesKey>& key, uint64_t launches) {
  KernelTally& tally = change(kernel).tally;
  (key ? tally.recorded(*key, true) : tally.rest()).launches += launches;
}

void Totals::note_lost_runs() {
  for (OfKernel& kernel : kernels_) {
    Caveats& caveats = kernel.tally.rest().caveats;
    if (!kernel.is_in_graph || (caveats & caveat::hidden_nodes) != 0) continue;
    caveats |= caveat::hidden_nodes;
    kernel.changed = true;
  }
}

void Totals::add_call(Calls& calls, std::string_view name, const Value& duration_ns, uint64_t bytes) {
  auto& [totals, changed] = calls[name];
  if (totals.calls++ == 0) totals.name = name;
  totals.bytes += static_cast<double>(bytes);
  totals.timing.add(duration_ns);
  changed = true;
}

KernelRecord Totals::kernel(size_t index) {
  const OfKernel& totals = kernels_[index];
  KernelRecord record = kernel_record(names_of(*totals.kernel), totals.tally.total(book_), book_);
  record.device_launches = {static_cast<double>(totals.device_launches), children_unknown};
  return record;
}

void Totals::visit_changed(RecordVisitor& visitor, const std::vector<std::shared_ptr<Range>>& ranges,
                           SourceLines& sources) {
  for (auto& [device, runs] : runs_) book_overlaps(runs);
  for (size_t i = 0; i < kernels_.size(); ++i) {
    if (!std::exchange(kernels_[i].changed, false)) continue;
    visitor.on_kernel(kernel(i));
    kernels_[i].tally.visit_grown_shapes(visitor, kernels_[i].kernel->name);
  }
  for (auto& [id, of_stack] : sites_) {
    auto& [stack, site] = of_stack;
    if (!stack->is_resolved || !std::exchange(site.changed, false)) continue;
    const KernelName& name = stack->kernel->name;
    visitor.on_site({id, name.mangled, name.twin, stack->site, site.record.launches, site.record.timing});
    sources.show(stack->site, visitor);
  }
  for (const auto& range : ranges) {
    auto& [inside, changed] = ranges_[range.get()];
    const uint64_t calls_written = std::exchange(inside.calls, range->calls);
    if (!std::exchange(changed, false) && inside.calls == calls_written) continue;
    inside.name = range->name;
    inside.cpu_ns = static_cast<double>(range->cpu_ns);
    visitor.on_range(inside);
  }
  for (auto& [name, copy] : copies_) {
    if (std::exchange(copy.changed, false)) visitor.on_copy(copy.record);
  }
  for (auto& [name, call] : calls_) {
    if (std::exchange(call.changed, false)) visitor.on_api(call.record);
  }
}

}  // namespace warptally
