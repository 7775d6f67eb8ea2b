#include "cli/process/application_replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/process/further_runs.h"
#include "cli/process/join.h"
#include "collectors/cupti/chip_model.h"
#include "core/metrics/catalogue.h"

namespace warptally::cli {
namespace {

using Names = std::vector<std::string>;
using Processes = std::vector<RecordedProcess>;

// What one run of the program collects.
struct Pass {
  EngineKind engine;
  Names metrics;
};

// Decides which run counts what.
class PassPlanner {
 public:
  explicit PassPlanner(const Settings& settings)
      : settings_(settings),
        patched_(settings.lines || settings.metrics.needs_instrument() ||
                 !facts_of(settings.engine).reads_counters) {
    const MetricPlan ideal(settings.metrics, ideal_target());
    counts_ = settings.lines ||
              std::ranges::any_of(ideal.inputs(), [](const auto& name) { return name != "gputime"; });
    if (counts_ && (!patched_ || std::ranges::any_of(ideal.inputs(), is_perfworks_name))) {
      api_ = &cupti::Api::load(settings.cupti_library);
    }
  }

  // Whether more than time is wanted.
  bool counts() const { return counts_; }

  MetricTarget target(const std::string& chip) const {
    if (api_ == nullptr || chip.empty()) return ideal_target();
    return cupti::ChipModel(*api_, chip).target(EngineKind::Auto);
  }

  std::vector<Pass> passes(const Processes& timed) const {
    Names chips;
    for (const auto& process : timed) {
      for (const auto& device : process.devices) add_once(chips, reference_chip(device));
    }
    std::vector<Pass> passes;
    Names named;
    for (const auto& chip : chips) {
      const MetricPlan plan(settings_.metrics, target(chip));
      Names hardware;
      for (const auto& name : plan.inputs()) {
        if (name != "gputime") add_once(is_perfworks_name(name) ? hardware : named, name);
      }
      if (hardware.empty()) continue;
      const auto groups = chip.empty() ? std::vector<Names>{hardware}
                                       : cupti::ChipModel(*api_, chip).split_into_passes(hardware);
      for (const auto& group : groups) passes.push_back({EngineKind::Counters, group});
    }
    if (named.empty() && settings_.lines) named = {"efficiency"};
    if (!named.empty())
      passes.insert(passes.begin(), {patched_ ? EngineKind::Instrument : settings_.engine, named});
    return passes;
  }

 private:
  const Settings& settings_;
  bool patched_;
  bool counts_ = false;
  const cupti::Api* api_ = nullptr;
};

// Every run records every launch, so that a change of order shows even between the sampled ones.
ProfiledRun run_for(ProfiledRun run, const Pass& pass) {
  for (const char* name : {"define", "metrics-file", "replay"}) run.options.erase(name);
  if (facts_of(pass.engine).reads_counters) run.options.erase("lines");
  run.options["metrics"] = pass.metrics;
  run.options["engine"] = {name_of(pass.engine)};
  run.options["trace"] = {"1"};
  run.options["overhead"] = {"100"};  // so that every run picks the same launches
  return run;
}

[[noreturn]] void refuse(size_t number, const std::string& how, const RunResult& first) {
  throw UsageError(
      fmt::format("--replay application cannot join run {} to the first. {}\nThe program must launch the "
                  "same kernels, with the "
                  "same shapes and in the same order, each time it runs. Fix its seeds and autotuning, or "
                  "choose the steady "
                  "kernels with --kernel. {} holds the first run's times.",
                  number, how, first.files.front().string()));
}

}  // namespace

RunResult run_with_application_replay(const ProfiledRun& run) {
  const Settings settings = check_options(run.options);
  const PassPlanner planner(settings);
  if (!planner.counts()) {
    ProfiledRun once = run;
    once.options.erase("replay");
    if (settings.metrics.needs_counters()) once.options["engine"] = {name_of(EngineKind::Counters)};
    return run_profiled(once);
  }

  const auto input = input_position();
  RunResult first = run_profiled(run_for(run, {EngineKind::Counters, {"none"}}));
  if (first.files.empty() || first.signal != 0 || first.is_interrupted()) return first;
  Signatures signatures;
  const Processes timed = read_processes(first.files, signatures);
  FurtherRuns further(first.files.front(), input);
  const auto passes = planner.passes(timed);
  std::vector<Processes> counted;
  for (const Pass& pass : passes) {
    const size_t number = counted.size() + 2;
    if (run.log.empty() && settings.log_level != "off") {
      std::cerr << fmt::format("warptally: run {} of {}\n", number, passes.size() + 1);
    }
    RunResult result = further.run(run_for(run, pass));
    if (result.is_interrupted()) {
      result.files = first.files;
      return result;
    }
    if (result.ending() != first.ending()) {
      refuse(number,
             fmt::format("It ended with {}, and the first run with {}.", result.ending(), first.ending()),
             first);
    }
    counted.push_back(read_processes(result.files, signatures));
    if (const auto how = difference(timed, counted.back()); !how.empty()) refuse(number, how, first);
  }

  for (size_t i = 0; i < timed.size(); ++i) {
    std::vector<const RecordedProcess*> same_process;
    same_process.reserve(counted.size());
    for (const auto& processes : counted) same_process.push_back(&processes[i]);
    join_runs(timed[i], same_process, settings, [&](const auto& chip) { return planner.target(chip); });
  }
  return first;
}

}  // namespace warptally::cli
