#include "cli/process/timing_run.h"

#include <cmath>

#include "cli/process/further_runs.h"
#include "cli/process/rewriter.h"

namespace warptally::cli {
namespace {

// By symbol, by code or for all of a kernel without twins, and by shape or for all shapes.
using Times = std::map<std::tuple<std::string, Code, std::optional<Shape>>, Timing>;

Times times_in(const report::Paths& files) {
  Times times;
  for (const auto& row : report::load_profile(files, report::Grouping::parse({"shape"})).rows) {
    const Code code = row.has_twin ? row.code : 0;
    times[{row.name->mangled, code, std::nullopt}].add(row.tally.timing);
    if (row.shape) times[{row.name->mangled, code, row.shape}].add(row.tally.timing);
  }
  return times;
}

class TimeFiller : public Rewriter {
 public:
  explicit TimeFiller(const Times& times) : times_(times) {}

  void on_run(const RunRecord& first) override {
    RunRecord run = first;
    run.runs = 2;
    RecordFormat::on_run(run);
  }
  void on_kernel(const KernelRecord& kernel) override {
    codes_[key_of(kernel.names)] = kernel.names.code;
    RecordFormat::on_kernel(filled(kernel, key_of(kernel.names), std::nullopt));
  }
  void on_shape(const ShapeRecord& shape) override {
    RecordFormat::on_shape(filled(shape, key_of(shape), shape.shape));
  }

 private:
  template <class Record>
  Record filled(Record record, const KernelKey& key, const std::optional<Shape>& shape) {
    auto found = times_.find({key.mangled, codes_[key], shape});
    if (found == times_.end() && key.twin == 0) found = times_.find({key.mangled, 0, shape});
    if (record.timing.timed != 0 || found == times_.end() || found->second.timed == 0) return record;
    const Timing& other = found->second;
    const uint64_t timed = std::min(record.launches, other.timed);
    const double total_ns = other.total_ns * static_cast<double>(timed) / static_cast<double>(other.timed);
    record.timing = {timed, std::round(total_ns), other.min_ns, other.max_ns};
    return record;
  }

  const Times& times_;
  std::map<KernelKey, Code> codes_;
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
  const Times times = times_in(result.files);
  for (const auto& file : files) TimeFiller(times).rewrite(file);
  return result;
}

}  // namespace warptally::cli
