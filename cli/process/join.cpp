#include "cli/process/join.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "cli/process/merger.h"
#include "collectors/cupti/chip_model.h"
#include "core/records/kernel_tally.h"

namespace warptally::cli {
namespace {

// Writes the timed run's records again, with what the other runs counted.
class Joiner : public Merger {
 public:
  Joiner(const RecordedProcess& timed, const std::vector<const RecordedProcess*>& counted,
         const Settings& settings, const TargetOfChip& target_of)
      : Merger(counted.size()), timed_(timed), counted_(counted), settings_(settings), target_of_(target_of) {
    for (size_t i = 0; i < timed.launches.size(); ++i) positions_[timed.launches[i].id] = i;
  }

  void on_run(const RunRecord& timed) override {
    RunRecord run = timed;
    for (const auto* process : counted_) {
      if (process->run.engine != timed.engine) run.engine = process->run.engine;
    }
    Merger::on_run(run);
  }

  void on_device(const DeviceRecord& device) override {
    MetricTarget target = target_of_(reference_chip(device.facts));
    target.sm_count = device.facts.sm_count;
    target.warp_size = device.facts.warp_size;
    target.max_warps_per_sm = device.facts.max_warps_per_sm;
    const auto& plan = plans_.try_emplace(device.facts.index, settings_.metrics, target).first->second;
    for (const auto& metric : plan.metrics()) book_.describe(metric);
    Merger::on_device({device.facts, counted_.size(), plan.metrics()});
  }

  void on_launch(const LaunchRecord& timed) override {
    LaunchRecord launch = timed;
    const size_t position = positions_.at(launch.id);
    const auto is_picked = [&](const auto* process) { return process->launches[position].picked; };
    // Only the instrumenting engine measures nodes, and its run comes first.
    const bool picked = launch.graph && !counted_.empty() ? is_picked(counted_.front())
                                                          : std::ranges::all_of(counted_, is_picked);
    if (picked) add_counted(launch, position);
    auto& kernel = kernels_[key_of(launch.names)];
    add_launch(launch, book_, kernel.recorded(series_of(launch), true));
    if (picked || settings_.trace) Merger::on_launch(launch);
  }

  void on_kernel(const KernelRecord& timed) override {
    KernelRecord kernel = timed;
    book_.summarise(kernels_[key_of(kernel.names)].total(book_), kernel);
    Merger::on_kernel(kernel);
  }

  void on_transfer(const TransferRecord& transfer) override {
    if (settings_.trace) Merger::on_transfer(transfer);
  }
  void on_call(const CallRecord& call) override {
    if (settings_.trace) Merger::on_call(call);
  }

 private:
  void add_records(std::optional<EndRecord>& end) override {
    auto written = timed_.notices;
    for (const auto* process : counted_) {
      for (const Notice& notice : process->notices) {
        if (std::ranges::count(written, notice) == 0) on_notice(written.emplace_back(notice));
      }
      for (const SourceRecord& source : process->sources) on_source(source);
      if (end && process->end) end->dropped += process->end->dropped;
    }
  }

  Value counter(const std::string& name, size_t position, const LaunchRecord& launch) const {
    const Value& duration_ns = launch.duration_ns;
    if (name == "gputime")
      return known(duration_ns) ? Value{duration_ns.number() / 1e9} : unknown(why::not_timed);
    Value value = unknown(launch.graph ? why::graph_node : why::collection_failed);
    for (const auto* process : counted_) {
      const auto& values = process->launches[position].values;
      const auto index = process->names.find(name);
      if (index && *index < values.size() && !known(value)) value = values[*index];
    }
    return value;
  }

  void add_counted(LaunchRecord& launch, size_t position) const {
    for (const auto* process : counted_) {
      const auto& counted = process->launches[position];
      launch.measured = launch.measured || counted.measured;
      launch.whole_words = launch.whole_words || counted.whole_words;
      if (counted.picked) launch.weight = counted.weight;
      if (counted.lines) launch.lines = counted.lines;
    }
    const MetricPlan& plan = plans_.at(launch.device);
    std::vector<Value> counters;
    for (const auto& name : plan.counters()) counters.push_back(counter(name, position, launch));
    set_values(launch, plan, counters, why::none);
  }

  const RecordedProcess& timed_;
  const std::vector<const RecordedProcess*>& counted_;
  const Settings& settings_;
  const TargetOfChip& target_of_;
  std::unordered_map<uint64_t, size_t> positions_;  // in each run's launches, by the timed run's id
  std::map<uint64_t, MetricPlan> plans_;            // by device
  MetricBook book_;
  std::map<KernelKey, KernelTally> kernels_;
};

}  // namespace

std::string reference_chip(const DeviceFacts& device) {
  return cupti::reference_chip(std::to_string(device.major) + '.' + std::to_string(device.minor));
}

void join_runs(const RecordedProcess& timed, const std::vector<const RecordedProcess*>& counted,
               const Settings& settings, const TargetOfChip& target_of) {
  Joiner(timed, counted, settings, target_of).merge_into(timed.run.file);
}

}  // namespace warptally::cli
