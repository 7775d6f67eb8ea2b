#include "cli/process/timing_run.h"

#include <cmath>

#include "cli/process/further_runs.h"
#include "cli/process/merger.h"

namespace warptally::cli {
namespace {

// By kernel, and by shape or for all shapes.
using TimesKey = std::pair<KernelKey, std::optional<Shape>>;

// The totals that stand in one process of the timing run.
struct TimedProcess : RecordVisitor {
  explicit TimedProcess(const std::filesystem::path& file) : numbering(file) {
    report::read_records(file, *this, report::OnDamage::Skip);
  }
  void on_kernel(const KernelRecord& kernel) override {
    by_device[{key_of(kernel.names), std::nullopt}][std::nullopt] = kernel.timing;
  }
  void on_shape(const ShapeRecord& shape) override {
    by_device[{key_of(shape), shape.shape}][shape.device] = shape.timing;
  }

  Numbering numbering;
  std::map<TimesKey, std::map<std::optional<uint64_t>, Timing>> by_device;
};

class TimeFiller : public Merger {
 public:
  TimeFiller(const Numbering& first, const std::vector<TimedProcess>& timed) : Merger(1) {
    for (const TimedProcess& process : timed) {
      for (const auto& [key, devices] : process.by_device) {
        const auto kernel = first.own(key.first, process.numbering);
        if (!kernel) continue;
        for (const auto& [device, timing] : devices) times_[{*kernel, key.second}].add(timing);
      }
    }
  }

  void on_kernel(const KernelRecord& kernel) override {
    Merger::on_kernel(filled(kernel, {key_of(kernel.names), std::nullopt}));
  }
  void on_shape(const ShapeRecord& shape) override {
    Merger::on_shape(filled(shape, {key_of(shape), shape.shape}));
  }

 private:
  template <class Record>
  Record filled(Record record, const TimesKey& key) {
    const Timing& other = times_[key];
    if (record.timing.timed != 0 || other.timed == 0) return record;
    const uint64_t timed = std::min(record.launches, other.timed);
    const double total_ns = other.total_ns * static_cast<double>(timed) / static_cast<double>(other.timed);
    record.timing = {timed, std::round(total_ns), other.min_ns, other.max_ns};
    return record;
  }

  std::map<TimesKey, Timing> times_;
};

}  // namespace

bool lacks_times(const report::Profile& profile) {
  return std::ranges::any_of(profile.rows, [](const report::Row& row) {
    return row.tally.timing.timed == 0 && row.tally.untimed == why::instrumented;
  });
}

RunResult add_times_from_another_run(ProfiledRun run, const report::Paths& files) {
  FurtherRuns further(files.front());
  for (const char* name : {"define", "metrics-file", "replay", "lines", "trace"}) run.options.erase(name);
  run.options["metrics"] = {"none"};
  run.options["engine"] = {name_of(EngineKind::Counters)};
  RunResult result = further.run(run);
  if (result.has_failed() || result.is_interrupted()) return result;
  const std::vector<TimedProcess> timed(result.files.begin(), result.files.end());
  for (const auto& file : files) TimeFiller(Numbering(file), timed).merge_into(file);
  return result;
}

}  // namespace warptally::cli
