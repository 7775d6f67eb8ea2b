#include "report/model/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/records/kernel_tally.h"
#include "core/support/error.h"
#include "report/model/site_tallies.h"

namespace warptally::report {
namespace {

// More shapes than this in one process are not scaled one by one, so that memory stays bounded.
constexpr size_t kMostShapes = 32768;
constexpr size_t kNoKernel = -1;
constexpr size_t kMostNamed = 10;

struct GroupKey {
  size_t kernel = kNoKernel;
  std::optional<Shape> shape;
  Keys keys;  // those of the groups that go by launches

  auto operator<=>(const GroupKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

// The rows of the processes that share labels and rank.
struct Scope {
  std::map<GroupKey, size_t> rows;
  double kernels_ns = 0;
};

struct ProcessTally {
  std::vector<std::unique_ptr<KernelTally>> kernels;  // by index; null for those of other processes
  size_t shapes = 0;
  std::map<GroupKey, Tally> by_keys;
  std::map<GroupKey, std::vector<Part>> parts;
  std::map<size_t, std::shared_ptr<HotLines>> hot_lines;  // by kernel
  SiteTallies sites;
  std::map<GroupKey, std::map<CallSite, double>> site_ns;
  std::map<std::string, RangeRecord> ranges;
  std::map<std::string, CallTotals> copies, api;

  KernelTally& kernel(size_t index) {
    if (index >= kernels.size()) kernels.resize(index + 1);
    if (!kernels[index]) kernels[index] = std::make_unique<KernelTally>();
    return *kernels[index];
  }
};

void add_totals(CallTotals& sum, const CallTotals& more) {
  sum.calls += more.calls;
  sum.bytes += more.bytes;
  sum.timing.add(more.timing);
}

void add_totals(RangeRecord& sum, const RangeRecord& more) {
  sum.calls += more.calls;
  sum.launches += more.launches;
  sum.cpu_ns += more.cpu_ns;
  sum.timing.add(more.timing);
}

template <typename Totals>
void add_by_name(NameIndex& index, std::vector<Totals>& sums, const std::map<std::string, Totals>& more) {
  for (const auto& [name, totals] : more) {
    const size_t at = index.add(name);
    if (at == sums.size()) sums.push_back({name});
    add_totals(sums[at], totals);
  }
}

class ProfileBuilder : public RecordVisitor {
 public:
  ProfileBuilder(Profile& profile, const Selection& selection)
      : profile_(profile),
        grouping_(profile.grouping),
        selection_(selection),
        keyed_(grouping_.keyed()),
        by_launch_records_(std::ranges::any_of(keyed_, &Group::of_launch) || !selection.ranges.empty()) {}

  void on_run(const RunRecord& run) override { profile_.processes.push_back({run}); }
  void on_end(const EndRecord& end) override { profile_.processes.back().end = end; }
  void on_range(const RangeRecord& range) override { process_.ranges[range.name] = range; }
  void on_copy(const CallTotals& copy) override { process_.copies[copy.name] = copy; }
  void on_api(const CallTotals& call) override { process_.api[call.name] = call; }
  void on_transfer(const TransferRecord& copy) override { note_start(copy.start_ns); }
  void on_call(const CallRecord& call) override { note_start(call.start_ns); }

  void on_device(const DeviceRecord& device) override {
    for (const auto& metric : device.metrics) profile_.book.describe(metric);
    profile_.processes.back().devices.push_back(device.facts);
  }

  void on_notice(const Notice& notice) override {
    if (auto& first = profile_.processes.back().first_notice; !first) first = notice;
    if (std::ranges::count(profile_.notices, notice) == 0) profile_.notices.push_back(notice);
  }

  void on_kernel(const KernelRecord& record) override {
    process_.kernel(kernel_index(record.names)).set_totals(record, profile_.book);
  }

  void on_shape(const ShapeRecord& record) override {
    auto& kernel = process_.kernel(kernel_index({{}, {}, record.mangled}));
    const size_t shapes = kernel.shapes();
    kernel.set_totals(record, has_room());
    process_.shapes += kernel.shapes() - shapes;
  }

  void on_site(const SiteRecord& record) override {
    process_.sites.set_totals(kernel_index({{}, {}, record.mangled}), record);
  }

  void on_launch(const LaunchRecord& launch) override {
    const size_t index = kernel_index(launch.names);
    auto& kernel = process_.kernel(index);
    const size_t shapes = kernel.shapes();
    add_launch(launch, profile_.book, kernel.recorded(launch.shape, has_room()));
    process_.shapes += kernel.shapes() - shapes;
    note_start(launch.start_ns);
    if (by_launch_records_) add_by_keys(index, launch);
    process_.sites.add_launch(launch, profile_.book);
  }

  void on_study(const LaunchRecord& launch) override {
    add_launch(launch, profile_.book, process_.kernel(kernel_index(launch.names)).studied(launch.shape));
    process_.sites.add_study(launch, profile_.book);
  }

  void on_hot_line(const HotLineRecord& record) override {
    auto& lines = process_.hot_lines[kernel_index({{}, {}, record.mangled})];
    if (!lines) lines = std::make_shared<HotLines>();
    HotLine& line = (*lines)[{record.file, !record.file.empty(), record.line}];
    line.samples += record.samples;
    line.fp64_samples += record.fp64_samples;
  }

  void after_process() override {
    const auto& run = profile_.processes.back().run;
    profile_.processes.back().has_kernels = !process_.kernels.empty();
    Row blank{.labels = labels_of(run)};
    for (const Group* group : keyed_) {
      if (group->of_process != nullptr) blank.keys.push_back(group->of_process(run));
    }
    auto& scope = scopes_[{blank.labels, blank.keys}];
    for (const auto& [key, tally] : groups_of_process(scope)) {
      const auto [place, is_new] = scope.rows.try_emplace(key, profile_.rows.size());
      if (is_new) name_row(profile_.rows.emplace_back(blank), key);
      add_process(profile_.rows[place->second], tally);
      std::ranges::move(process_.parts[key], std::back_inserter(profile_.rows[place->second].parts));
      for (const auto& [site, ns] : process_.site_ns[key]) profile_.rows[place->second].site_ns[site] += ns;
    }
    add_by_name(copy_index_, profile_.copies, process_.copies);
    add_by_name(api_index_, profile_.api, process_.api);
    add_by_name(range_index_, profile_.ranges, process_.ranges);
    process_ = {};
  }

  void finish() {
    for (const auto& [labels_and_rank, scope] : scopes_) {
      for (const auto& [key, row] : scope.rows) profile_.rows[row].all_kernels_ns = scope.kernels_ns;
    }
    const auto only_from_device = [](const Row& row) { return row.tally.launches == 0 && row.name; };
    std::ranges::copy_if(profile_.rows, std::back_inserter(profile_.device_rows), only_from_device);
    std::erase_if(profile_.rows, only_from_device);
  }

 private:
  bool has_room() const { return by_shape_ || process_.shapes < kMostShapes; }

  void note_start(const std::optional<uint64_t>& start_ns) {
    if (start_ns) profile_.earliest_ns = std::min(profile_.earliest_ns, *start_ns);
  }

  // A `shape` record names its kernel by symbol alone, and may come first.
  size_t kernel_index(const Names& names) {
    const size_t index = symbols_.add(names.mangled);
    if (index == named_.size()) {
      profile_.kernels.emplace_back();
      named_.push_back(false);
    }
    if (!named_[index]) {
      named_[index] = !names.kernel.empty();
      const auto& [function, demangled, mangled] =
          named_[index] ? names : Names{names.mangled, names.mangled, names.mangled};
      profile_.kernels[index] = std::make_shared<KernelName>(
          KernelName{std::string(function), std::string(demangled), std::string(mangled)});
    }
    return index;
  }

  void add_by_keys(size_t kernel, const LaunchRecord& launch) {
    if (!selection_.takes_ranges(launch.nvtx)) return;
    if (launch.carried != 0 && grouping_.by("window")) {
      LaunchRecord own = launch;  // what it carries ran at another time
      own.weight = launch.weight.value_or(0) - std::exchange(own.carried, 0);
      return add_by_keys(kernel, own);
    }
    std::vector<GroupKey> places{
        {kernel, grouping_.by("shape") ? std::optional(launch.shape) : std::nullopt}};
    for (const Group* group : keyed_) {
      if (group->of_launch == nullptr) continue;
      for (const GroupKey& place : std::exchange(places, {})) {
        for (const auto& key : group->of_launch(launch, profile_.processes.back().run, grouping_))
          places.emplace_back(place).keys.push_back(key);
      }
    }
    for (const GroupKey& place : places) add_launch(launch, profile_.book, process_.by_keys[place]);
  }

  Part part_of(size_t kernel, const Shape& shape, Tally tally) {
    return {.shape = shape,
            .device = profile_.processes.back().devices.front(),
            .tally = std::move(tally),
            .hot_lines = process_.hot_lines[kernel]};
  }

  void add_parts(size_t index, const KernelTally& kernel) {
    const auto& devices = profile_.processes.back().devices;
    if (devices.empty() || !selection_.takes(*profile_.kernels[index])) return;
    for (auto& [shape, tally] : kernel.by_shape(profile_.book)) {
      if (!shape || tally.launches == 0) continue;
      Part part = part_of(index, *shape, std::move(tally));
      if (const auto* study = part.tally.lines.empty() ? kernel.nearest_study(*shape) : nullptr) {
        part.like = study->second;
        part.scale = static_cast<double>(shape->threads()) / static_cast<double>(study->first.threads());
      }
      process_.parts[{row_kernel(index), by_shape_ ? shape : std::nullopt}].push_back(std::move(part));
    }
  }

  GroupKey key_of(size_t kernel, const CallSite& site) {
    GroupKey key{row_kernel(kernel)};
    for (const Group* group : keyed_) {
      if (group->of_site != nullptr) key.keys.push_back(group->of_site(site));
    }
    return key;
  }

  // Returns the kernels that have call sites.
  std::set<size_t> add_sites(std::map<GroupKey, Tally>& groups) {
    std::set<size_t> kernels;
    const auto& devices = profile_.processes.back().devices;
    for (auto& [where, found] : process_.sites.by_site()) {
      const auto& [kernel, site] = where;
      kernels.insert(kernel);
      if (!selection_.takes(*profile_.kernels[kernel])) continue;
      const GroupKey key = key_of(kernel, site);
      process_.site_ns[key][site] += found.total.time_ns.total();
      if (!by_site_) continue;
      groups[key].add(found.total);
      if (devices.empty() || (!profile_.is_explained() && found.total.lines.empty())) continue;
      for (auto& [shape, tally] : found.shapes)
        process_.parts[key].push_back(part_of(kernel, shape, std::move(tally)));
    }
    return kernels;
  }

  std::map<GroupKey, Tally> groups_of_process(Scope& scope) {
    std::map<GroupKey, Tally> groups;
    const auto add = [&](GroupKey key, const Tally& tally) {
      if (!selection_.takes(*profile_.kernels[key.kernel])) return;
      key.kernel = row_kernel(key.kernel);
      groups[key].add(tally);
    };
    const auto with_sites = by_launch_records_ ? std::set<size_t>() : add_sites(groups);
    std::map<size_t, double> thinned;  // with their launches for each weight
    for (size_t index = 0; index < process_.kernels.size(); ++index) {
      if (!process_.kernels[index]) continue;
      const auto& kernel = *process_.kernels[index];
      const auto total = kernel.total(profile_.book);
      scope.kernels_ns += total.time_ns.total();
      if (by_site_) {
        if (!with_sites.contains(index)) add({index, {}, key_of(index, {}).keys}, total);
        continue;
      }
      if (!by_launch_records_ && (profile_.is_explained() || !total.lines.empty())) add_parts(index, kernel);
      if (by_launch_records_) {
        if (!kernel.every_launch_recorded()) thinned[index] = kernel.launches_per_weight();
      } else if (grouping_.by("shape")) {
        for (const auto& [shape, tally] : kernel.by_shape(profile_.book)) {
          if (tally.launches != 0) add({index, shape}, tally);
        }
      } else {
        add({index}, total);
      }
    }
    for (auto& [key, tally] : process_.by_keys) {
      if (const auto found = thinned.find(key.kernel); found != thinned.end()) {
        tally.launches_estimated = found->second != 0;
        tally.launches_missing = !tally.launches_estimated;
        // Launches for which nothing stands may have run in any range, but not in a window that has records.
        const double scale = grouping_.by("window") ? std::fmin(found->second, 1) : found->second;
        tally.launches = std::max<uint64_t>(tally.launches, std::llround(scale * tally.weights()));
      } else if (tally.others == 0 && !grouping_.by("kernel")) {
        add(key, tally);
        continue;
      }
      if (!tally.launches_missing) tally.weigh(), tally.extend();
      add(key, tally);
    }
    if (range_totals_apply()) use_range_totals(groups);
    return groups;
  }

  // A `range` record covers every launch inside it, but does not tell kernels apart.
  bool range_totals_apply() const {
    return grouping_.by("range") && std::ranges::count_if(keyed_, &Group::of_launch) == 1 &&
           !grouping_.by("kernel") && selection_.kernels.empty() && selection_.excluded.empty() &&
           selection_.ranges.empty();
  }

  void use_range_totals(std::map<GroupKey, Tally>& groups) const {
    for (const auto& [name, range] : process_.ranges) {
      if (range.launches == 0) continue;
      auto& tally = groups[{.keys = {name}}];
      if (range.launches < tally.launches && !tally.launches_estimated) continue;
      tally.launches = range.launches;
      tally.launches_missing = false;
      if (std::exchange(tally.launches_estimated, false)) tally.extend();
      tally.set_time(range.timing.covered() > tally.timing.covered() ? range.timing : tally.timing);
      tally.time_ns.extend_to(tally.launches);
    }
  }

  size_t row_kernel(size_t kernel) {
    if (!grouping_.by("kernel")) return kNoKernel;
    if (!grouping_.by("function")) return kernel;
    return first_of_function_.try_emplace(profile_.kernels[kernel]->function, kernel).first->second;
  }

  void name_row(Row& row, const GroupKey& key) const {
    row.shape = key.shape;
    row.keys.insert(row.keys.end(), key.keys.begin(), key.keys.end());
    if (key.kernel == kNoKernel) return;
    row.name = profile_.kernels[key.kernel];
    if (const auto& function = row.name->function; grouping_.by("function")) {
      row.name = std::make_shared<KernelName>(KernelName{function, function, function});
    }
  }

  void add_process(Row& row, const Tally& tally) const {
    row.tally.add(tally);
    ++row.processes;
    if (tally.launches != 0 && tally.is_largely_lost() && ++row.unmeasured_processes <= kMostNamed)
      row.unmeasured_in.push_back(profile_.processes.back().run.file.string());
    if (tally.time_ns.count != 0) row.process_time_ns.add(Value{tally.time_ns.total()});
    for (size_t metric = 0; metric < profile_.book.metrics().size(); ++metric) {
      slot(row.process_metrics, metric).add(profile_.book.value(metric, tally));
    }
  }

  Labels labels_of(const RunRecord& run) const {
    if (!grouping_.by("label")) return {};
    auto labels = run.labels;
    const auto& keys = grouping_.label_keys;
    std::erase_if(labels, [&](const auto& label) {
      return !keys.empty() && std::ranges::count(keys, label.first) == 0;
    });
    return labels;
  }

  Profile& profile_;
  const Grouping& grouping_;
  const Selection& selection_;
  const std::vector<const Group*> keyed_;
  const bool by_shape_ = grouping_.by("shape");
  const bool by_site_ = grouping_.by("op");
  const bool by_launch_records_;  // only they say such things as which ranges enclosed a kernel
  NameIndex symbols_, copy_index_, api_index_, range_index_;
  std::vector<bool> named_;
  std::map<std::string, size_t> first_of_function_;
  std::map<std::pair<Labels, Keys>, Scope> scopes_;
  ProcessTally process_;
};

// 1, 2 or 5 times a power of ten, so that the launches fall into about ten windows.
double fitting_window_ns(const Paths& files) {
  struct Span : RecordVisitor {
    void on_run(const RunRecord& run) override { started_ns = run.started_ns; }
    void on_launch(const LaunchRecord& launch) override {
      if (!launch.start_ns) return;
      const auto since_ns = static_cast<double>(*launch.start_ns - std::min(*launch.start_ns, started_ns));
      first_ns = std::fmin(first_ns, since_ns), last_ns = std::fmax(last_ns, since_ns);
    }
    uint64_t started_ns = 0;
    double first_ns = INFINITY, last_ns = 0;
  } span;
  for (const auto& file : files) {
    require_rereadable(file, "--by window without a width, as in window:10s,");
    read_records(file, span, OnDamage::Skip);
  }
  const double least = std::fmax((span.last_ns - span.first_ns) / 12, 1e6);
  const double power = std::pow(10, std::floor(std::log10(least)));
  return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

}  // namespace

bool Profile::is_explained() const {
  return book.has_bounds() || (!processes.empty() && processes.back().run.explained);
}

Profile load_profile(const Paths& paths, const Grouping& grouping, const Selection& selection,
                     OnDamage on_damage) {
  if (grouping.by("op") && !selection.ranges.empty())
    throw UsageError("--by site and op cannot be limited to a range here. Record with --nvtx-include.");
  Profile profile{grouping};
  profile.is_filtered =
      !selection.kernels.empty() || !selection.excluded.empty() || !selection.ranges.empty();
  profile.files = find_record_files(paths, &profile.broken_links);
  for (const auto& link : profile.broken_links) profile.warnings.push_back(link + " is a link to nothing.");
  if (grouping.by("window") && grouping.window_ns == 0)
    profile.grouping.window_ns = fitting_window_ns(profile.files);
  ProfileBuilder builder(profile, selection);
  for (const auto& file : profile.files) {
    std::ranges::move(read_records(file, builder, on_damage), std::back_inserter(profile.warnings));
  }
  builder.finish();
  if (grouping.by("op") &&
      std::ranges::all_of(profile.rows, [](const Row& row) { return row.site_ns.empty(); }))
    profile.warnings.emplace_back("the records hold no call sites. Record with --sites.");
  for (const auto& process : profile.processes) {
    if (const auto& end = process.end; end && end->dropped != 0) {
      profile.warnings.push_back(fmt::format("{}: {} records were dropped while it was written.",
                                             process.run.file.string(), end->dropped));
    }
  }
  return profile;
}

}  // namespace warptally::report
