#include "cli/doctor/known_kernel.h"

#include <fmt/format.h>

#include <cmath>
#include <csignal>
#include <fstream>

#include "cli/doctor/gpus.h"
#include "cli/process/profiled_run.h"
#include "cli/process/scratch_folder.h"
#include "collectors/driver/machine.h"
#include "core/config/output_path.h"
#include "report/model/reader.h"

namespace warptally::cli::doctor {
namespace {

namespace fs = std::filesystem;

// to[i] = from[2 * i]: the loads use half of each sector, and the stores all of it.
constexpr const char* kPtx = R"(.version 6.3
.target sm_75
.address_size 64
.visible .entry every_other_float(.param .u64 from, .param .u64 to) {
  .reg .u32 block, width, thread, index;
  .reg .u64 source, target;
  .reg .f32 value;
  mov.u32 block, %ctaid.x;
  mov.u32 width, %ntid.x;
  mov.u32 thread, %tid.x;
  mad.lo.u32 index, block, width, thread;
  ld.param.u64 source, [from];
  ld.param.u64 target, [to];
  cvta.to.global.u64 source, source;
  cvta.to.global.u64 target, target;
  mad.wide.u32 source, index, 8, source;
  mad.wide.u32 target, index, 4, target;
  ld.global.f32 value, [source];
  st.global.f32 [target], value;
  ret;
}
)";
constexpr unsigned kBlocks = 4;
constexpr unsigned kThreads = 256;
constexpr double kLoadEfficiency = 50;
constexpr double kStoreEfficiency = 100;
constexpr std::chrono::seconds kTimeLimit{60};
constexpr std::chrono::seconds kTrialTimeLimit{12};  // a program waits for it

struct Measurement : RecordVisitor {
  void on_notice(const Notice& notice) override { notices.push_back(notice); }
  void on_kernel(const KernelRecord& kernel) override {
    for (const auto& [name, value] : kernel.metrics) {
      if (name == "gld_efficiency") loads = value;
      if (name == "gst_efficiency") stores = value;
    }
  }

  bool is_right() const {
    return known(loads) && known(stores) && std::abs(loads.number() - kLoadEfficiency) < 1e-9 &&
           std::abs(stores.number() - kStoreEfficiency) < 1e-9;
  }

  std::vector<Notice> notices;
  Value loads = unknown(why::not_recorded);
  Value stores = unknown(why::not_recorded);
};

ProfiledRun child_run(EngineKind engine, size_t gpu, const Settings& settings, const fs::path& folder) {
  ProfiledRun run{.program = {fs::read_symlink("/proc/self/exe"), "doctor", "--launch", std::to_string(gpu)},
                  .options = {{"engine", {name_of(engine)}},
                              {"output", {literal_output_pattern(folder / "records.jsonl")}},
                              {"log-level", {"off"}}},
                  .log = folder / "log",
                  .time_limit = kTimeLimit,
                  .unattended = true};
  if (facts_of(engine).reads_counters && !settings.cupti_library.empty()) {
    run.options["cupti-library"] = {settings.cupti_library};
  }
  if (facts_of(engine).patches_code && !settings.sanitizer_library.empty()) {
    run.options["sanitizer-library"] = {settings.sanitizer_library};
  }
  return run;
}

Finding judge_records(const fs::path& file) {
  Measurement measured;
  report::read_records(file, measured);
  const Value& loads = measured.loads;
  const Value& stores = measured.stores;
  const bool has_result = known(loads) && known(stores);
  const bool right = measured.is_right();
  if (has_result && !right) {
    return {Status::Failed,
            fmt::format(
                "The built-in kernel measured {}% for loads and {}% for stores. The answer is {}% and {}%.",
                loads.number(), stores.number(), kLoadEfficiency, kStoreEfficiency),
            "Do not trust this engine here: use the other --engine, and report this with `warptally doctor "
            "--json`."};
  }
  if (!measured.notices.empty()) {
    return finding_of(right ? Status::Warning : Status::Failed, measured.notices.front());
  }
  if (!has_result) {
    return {
        Status::Failed,
        "The built-in kernel has no result: " + explain_reason(known(loads) ? stores.missing : loads.missing),
        "Use the other --engine. `--log-level debug` shows what the library does."};
  }
  return {Status::Ok,
          fmt::format("The built-in kernel measured {}% for loads and {}% for stores, as it should.",
                      loads.number(), stores.number())};
}

Finding judge(const RunResult& result, const fs::path& log) {
  if (result.timed_out) {
    return {Status::Failed, fmt::format("The built-in kernel did not end within {} s.", kTimeLimit.count()),
            "See with nvidia-smi whether other work fills the GPU, and try again."};
  }
  if (result.has_failed()) {
    std::string said;
    std::getline(std::ifstream(log), said);
    return {
        Status::Failed,
        fmt::format("The built-in kernel's process ended with {} {}. {}",
                    result.signal != 0 ? "signal" : "status",
                    result.signal != 0 ? result.signal : result.exit_code, said),
        "See whether CUDA programs run here without warptally: nvidia-smi shows free memory and the compute "
        "mode. If they do, use the other --engine."};
  }
  if (result.files.empty()) {
    return {Status::Failed, "The built-in kernel ran, and the library wrote no records.",
            "See that lib/libwarptally.so loads (`ldd`), and that TMPDIR has room."};
  }
  return judge_records(result.files.front());
}

}  // namespace

void launch_known_kernel(size_t gpu) {
  const Driver& driver = Driver::load();
  const auto gpus = visible_gpus(driver);
  if (gpu >= gpus.size()) throw VendorError(fmt::format("there is no GPU {}", gpu));
  CUcontext context = nullptr;
  DRIVER_CALL(driver, cuDevicePrimaryCtxRetain, &context, gpus[gpu]);
  DRIVER_CALL(driver, cuCtxSetCurrent, context);
  CUmodule module = nullptr;
  DRIVER_CALL(driver, cuModuleLoadData, &module, kPtx);
  CUfunction kernel = nullptr;
  DRIVER_CALL(driver, cuModuleGetFunction, &kernel, module, "every_other_float");

  constexpr size_t kBytes = sizeof(float) * kBlocks * kThreads;
  CUdeviceptr from = 0;
  CUdeviceptr to = 0;
  DRIVER_CHECKED(driver, cuMemAlloc, &from, 2 * kBytes);
  DRIVER_CHECKED(driver, cuMemAlloc, &to, kBytes);
  DRIVER_CALL(driver, cuMemsetD8, from, 0, 2 * kBytes);
  void* arguments[] = {&from, &to};
  DRIVER_CALL(driver, cuLaunchKernel, kernel, kBlocks, 1, 1, kThreads, 1, 1, 0, nullptr, arguments, nullptr);
  DRIVER_CALL(driver, cuCtxSynchronize, );
  DRIVER_CALL(driver, cuDevicePrimaryCtxRelease, gpus[gpu]);
}

Reason try_counting(size_t gpu, const Settings& settings) {
  const ScratchFolder scratch(fs::temp_directory_path());
  auto run = child_run(EngineKind::Counters, gpu, settings, scratch.path());
  run.variables[kOnTrialVariable] = "1";
  run.time_limit = kTrialTimeLimit;
  const RunResult result = run_profiled(run);
  Measurement measured;
  if (!result.files.empty()) report::read_records(result.files.front(), measured);
  if (result.timed_out || result.signal != 0) return why::collection_failed;
  if (measured.loads.missing == why::not_recorded && result.exit_code != 0)
    throw std::runtime_error("The built-in kernel could not be launched");
  if (measured.is_right()) return why::none;
  const Reason bar = measured.loads.missing;
  const bool is_barred =
      bar == why::counters_busy || bar == why::counters_denied || bar == why::counters_unsupported;
  return is_barred ? bar : why::collection_failed;
}

Finding measure_known_kernel(EngineKind engine, size_t gpu, const Settings& settings) {
  int stop_signal = 0;
  try {
    const ScratchFolder scratch(fs::temp_directory_path());
    const auto run = child_run(engine, gpu, settings, scratch.path());
    const auto result = run_profiled(run);
    stop_signal = result.stop_signal;
    if (stop_signal == 0) return judge(result, run.log);
  } catch (const std::runtime_error& error) {
    return {Status::Failed, error.what(),
            "Keep warptally's bin/ and lib/ side by side, and set TMPDIR to a folder that you can write."};
  }
  std::exit(exit_like({.signal = stop_signal}));  // only now that the folder is gone
}

}  // namespace warptally::cli::doctor
