#include "cli/replay/join.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "cli/scratch_folder.h"
#include "collectors/cupti/chip_model.h"
#include "core/error.h"
#include "report/reasons.h"

namespace warptally::cli {
namespace {

using Json = nlohmann::ordered_json;
using report::known;

// The reader has passed every whole line. A last one that was cut short is left out.
void for_each_record(const std::filesystem::path& file, const std::function<void(Json&)>& visit,
                     std::string_view holding = "") {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    if (line.find(holding) == std::string::npos) continue;
    auto record = Json::parse(line);
    visit(record);
  }
}

std::string chip_of(const Json& device) {
  return cupti::reference_chip(device.value("compute_capability", ""));
}

void put(Json& record, const char* group, const std::string& name, const Value& value) {
  constexpr double kLargestExact = 9e15;
  Json& cell = record[group][name];
  if (!known(value)) {
    record["missing"][name] = value.missing;
  } else if (value.number == std::floor(value.number) && std::abs(value.number) < kLargestExact) {
    cell = static_cast<int64_t>(value.number);
  } else {
    cell = value.number;
  }
}

void put_metrics(Json& record, const MetricPlan& plan, std::span<const Value> counters) {
  std::vector<Value> metrics(plan.metrics().size());
  plan.derive(counters, metrics);
  for (size_t i = 0; i < metrics.size(); ++i) put(record, "metrics", plan.metrics()[i].name, metrics[i]);
}

// A launch's `lines`, with the reasons for their nulls.
Json lines_of(Json& launch) {
  Json part{{"lines", std::move(launch["lines"])}};
  for (const char* key : {"file", "line"}) {
    if (launch["missing"].contains(key)) part["missing"][key] = launch["missing"][key];
  }
  return part;
}

class Joiner {
 public:
  Joiner(const RecordedProcess& timed, const std::vector<const RecordedProcess*>& counted,
         const Settings& settings, const TargetOfChip& target_of, std::ostream& out)
      : timed_(timed), counted_(counted), settings_(settings), target_of_(target_of), out_(out) {
    for (size_t i = 0; i < timed.launches.size(); ++i) positions_[timed.launches[i].id] = i;
    for (const auto* process : counted) {
      if (process->run.engine == "instrument") instrumented_ = process;
    }
    if (instrumented_ == nullptr || !settings.lines) return;
    for_each_record(instrumented_->run.file, [&](Json& record) {
      if (record["type"] == "launch" && record.contains("lines"))
        lines_[record["id"]] = lines_of(record).dump();
    });
  }

  void join() {
    Json end;
    for_each_record(timed_.run.file, [&](Json& record) {
      const std::string type = record["type"];
      if (type == "run")
        write_run(record);
      else if (type == "device")
        write_device(record);
      else if (type == "launch")
        write_launch(record);
      else if (type == "kernel")
        kernels_[record["mangled"]].record = record.dump();
      else if (type == "end")
        end = std::move(record);
      else if (settings_.trace || (type != "transfer" && type != "call"))
        write(record);
    });
    for (const auto& [mangled, kernel] : kernels_) write_kernel(kernel);
    write_notices();
    if (end.is_null()) return;
    uint64_t dropped = timed_.end->dropped;
    for (const auto* process : counted_) dropped += process->end ? process->end->dropped : 0;
    end["dropped"] = dropped;
    write(end);
  }

 private:
  struct Kernel {
    std::string record;
    const MetricPlan* plan = nullptr;
    uint64_t measured = 0;
    std::map<std::string, Value> sums;
    const char* unmeasured = "not_sampled";
  };

  void write(const Json& record) { out_ << record.dump() << '\n'; }

  void write_run(Json& record) {
    if (instrumented_ != nullptr) record["engine"] = "instrument";
    record["runs"] = 1 + counted_.size();
    write(record);
  }

  void write_device(Json& record) {
    MetricTarget target = target_of_(chip_of(record));
    const auto number = [&](const char* key) { return record[key].is_number() ? record[key].get<int>() : 0; };
    target.sm_count = number("sm_count");
    target.warp_size = number("warp_size");
    target.max_warps_per_sm = number("max_warps_per_sm");
    const auto& plan = plans_.try_emplace(record["device"], settings_.metrics, target).first->second;
    record["passes"] = counted_.size();
    record["metrics"] = Json::array();
    for (const auto& metric : plan.metrics()) {
      Json entry{{"name", metric.name}, {"unit", metric.unit}, {"description", metric.description}};
      if (metric.missing == nullptr) entry["formula"] = metric.formula;
      record["metrics"].push_back(std::move(entry));
    }
    write(record);
  }

  Value counter(const std::string& name, size_t position, const Json& record) const {
    if (name == "gputime") {
      const Json& duration = record.at("duration_ns");
      return duration.is_number() ? Value{duration.get<double>() / 1e9} : Value{0, "not_timed"};
    }
    Value value{0, "collection_failed"};
    for (const auto* process : counted_) {
      const auto& values = process->launches[position].values;
      const auto index = process->names.find(name);
      if (index && *index < values.size() && !known(value)) value = values[*index];
    }
    return value;
  }

  void write_launch(Json& record) {
    const size_t position = positions_.at(record["id"]);
    const MetricPlan& plan = plans_.at(record["device"]);
    Kernel& kernel = kernels_[record["mangled"]];
    kernel.plan = &plan;
    const auto in = [&](auto field) {
      return [=](const auto* process) { return process->launches[position].*field; };
    };
    if (!std::ranges::all_of(counted_, in(&RecordedProcess::Launch::picked))) {
      if (settings_.trace) write(record);
      return;
    }
    const bool measured = std::ranges::any_of(counted_, in(&RecordedProcess::Launch::measured));
    record["measured"] = measured;
    kernel.measured += measured ? 1 : 0;
    std::vector<Value> counters;
    for (const auto& name : plan.counters()) {
      const Value& value = counters.emplace_back(counter(name, position, record));
      if (measured) {
        put(record, "counters", name, value);
        Value& sum = kernel.sums[name];
        sum = {sum.number + value.number, known(value) ? sum.missing : value.missing};
      } else if (!known(value)) {
        kernel.unmeasured = value.missing;
      }
    }
    put_metrics(record, plan, counters);
    if (!lines_.empty()) {
      const auto lines = lines_.find(instrumented_->launches[position].id);
      if (lines != lines_.end()) record.update(Json::parse(lines->second), true);
    }
    write(record);
  }

  void write_kernel(const Kernel& kernel) {
    if (kernel.record.empty()) return;
    Json record = Json::parse(kernel.record);
    record["measured"] = kernel.measured;
    if (kernel.plan != nullptr) {
      std::vector<Value> means;
      for (const auto& name : kernel.plan->counters()) {
        const auto sum = kernel.sums.find(name);
        if (sum == kernel.sums.end()) {
          means.push_back({0, kernel.unmeasured});
          continue;
        }
        put(record, "counters", name, sum->second);
        means.push_back({sum->second.number / static_cast<double>(kernel.measured), sum->second.missing});
      }
      put_metrics(record, *kernel.plan, means);
    }
    write(record);
  }

  void write_notices() {
    auto written = timed_.notices;
    const auto once = [&](const report::Notice& notice) {
      if (std::ranges::count(written, notice) != 0) return;
      written.push_back(notice);
      write({{"type", "notice"}, {"code", notice.code}, {"message", notice.message}});
    };
    for (const auto* process : counted_) std::ranges::for_each(process->notices, once);
  }

  const RecordedProcess& timed_;
  const std::vector<const RecordedProcess*>& counted_;
  const Settings& settings_;
  const TargetOfChip& target_of_;
  std::ostream& out_;
  const RecordedProcess* instrumented_ = nullptr;
  std::unordered_map<uint64_t, size_t> positions_;   // in each run's launches, by the timed run's id
  std::unordered_map<uint64_t, std::string> lines_;  // by the instrumented run's id
  std::map<uint64_t, MetricPlan> plans_;             // by device
  std::map<std::string, Kernel> kernels_;            // by mangled name
};

}  // namespace

std::vector<std::string> chips_of(const RecordedProcess& process) {
  std::vector<std::string> chips;
  const auto add = [&](Json& record) {
    if (record["type"] == "device") chips.push_back(chip_of(record));
  };
  for_each_record(process.run.file, add, "compute_capability");
  return chips;
}

void join_runs(const RecordedProcess& timed, const std::vector<const RecordedProcess*>& counted,
               const Settings& settings, const TargetOfChip& target_of) {
  const auto file = std::filesystem::canonical(timed.run.file);
  const ScratchFolder scratch(file.parent_path());
  const auto joined = scratch.path() / "joined";
  std::ofstream out(joined);
  Joiner(timed, counted, settings, target_of, out).join();
  out.close();
  if (!out)
    throw UsageError("cannot write the joined records beside " + file.string() + ". Is the disk full?");
  std::filesystem::rename(joined, file);
}

}  // namespace warptally::cli
