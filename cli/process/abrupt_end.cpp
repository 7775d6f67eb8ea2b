#include "cli/process/abrupt_end.h"

#include <csignal>
#include <fstream>

#include "cli/process/merger.h"
#include "core/support/error.h"
#include "core/support/json.h"

namespace warptally::cli {
namespace {

namespace fs = std::filesystem;

bool has_end(const fs::path& file) {
  constexpr std::streamoff kLongestEnd = 1024;
  std::ifstream text(file, std::ios::ate);
  text.seekg(std::max<std::streamoff>(text.tellg() - kLongestEnd, 0));
  return std::string(std::istreambuf_iterator<char>(text), {}).find("\n{\"type\":\"end\"") !=
         std::string::npos;
}

std::optional<SharedCounts::Process> process_of(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  const Json run = Json::parse(line, nullptr, false);
  if (!run.is_object()) return std::nullopt;
  return SharedCounts::Process{run.value("pid", uint32_t{0}), run.value("started_ns", uint32_t{0})};
}

class Completer : public Merger {
 public:
  explicit Completer(const SharedCounts::Kernels& counts) : Merger(0), counts_(counts) {}

  void on_device(const DeviceRecord& device) override {
    for (const auto& metric : device.metrics) book_.describe(metric);
    Merger::on_device(device);
  }
  void on_launch(const LaunchRecord& launch) override {
    const KernelKey key = key_of(launch.names);
    const auto counted = counts_.find(key);
    const bool has_series = counted != counts_.end() && counted->second.launches.contains(series_of(launch));
    add_launch(launch, book_, kernels_[key].recorded(series_of(launch), has_series));
    Merger::on_launch(launch);
  }
  void on_kernel(const KernelRecord& kernel) override {
    kernels_[key_of(kernel.names)].set_totals(kernel, book_);
    Merger::on_kernel(kernel);
  }
  void on_shape(const ShapeRecord& shape) override {
    kernels_[key_of(shape)].set_totals(shape, true);
    Merger::on_shape(shape);
  }

 private:
  void add_records(std::optional<EndRecord>& end) override {
    for (const auto& [key, counted] : counts_) {
      KernelTally& kernel = kernels_[key];
      kernel.set_launches(counted.launches);
      KernelName name = KernelName::from_symbol(key.mangled);
      name.twin = key.twin;
      write_totals(names_of(name, counted.code), kernel, counted.has_nodes);
    }
    end = {.abrupt = true};
  }

  void write_totals(const Names& names, const KernelTally& kernel, bool has_nodes) {
    const auto with_reasons = [](Tally tally) {
      if (tally.untimed == why::none ||
          (tally.untimed == why::instrumented && tally.launches > tally.measured))
        tally.untimed = why::cut_short;
      if (tally.unmeasured == why::none) tally.unmeasured = why::cut_short;
      return tally;
    };
    KernelRecord record = kernel_record(names, with_reasons(kernel.total(book_)), book_);
    record.device_launches = unknown(why::cut_short);
    record.caveats |= has_nodes ? caveat::cut_short : 0;
    Merger::on_kernel(record);
    for (const auto& [key, tally] : kernel.by_series(book_)) {
      if (!key) continue;
      ShapeRecord shape{names.mangled, names.twin, key->shape, tally.launches, tally.timing, key->device};
      shape.timing.untimed = with_reasons(tally).untimed;
      Merger::on_shape(shape);
    }
  }

  const SharedCounts::Kernels& counts_;
  MetricBook book_;
  std::map<KernelKey, KernelTally> kernels_;
};

}  // namespace

void complete_files(const std::vector<fs::path>& files, const SharedCounts& counts) {
  if (std::ranges::all_of(files, has_end)) return;
  const auto counted = counts.read();
  for (const auto& file : files) {
    const auto process = has_end(file) ? std::nullopt : process_of(file);
    if (!process || !counted.contains(*process) || kill(static_cast<pid_t>(process->pid), 0) == 0) continue;
    try {
      Completer(counted.at(*process)).merge_into(file);
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch)
      // The summary tells of a file that is cut short.
    }
  }
}

}  // namespace warptally::cli
