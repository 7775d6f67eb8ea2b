#include <fmt/format.h>

#include "report/diagnosis/rules.h"
#include "report/diagnosis/source_text.h"

namespace warptally::report {
namespace {

// Adds the line with most of such samples. Where code without lines has more, none is named.
Fault at_hot_line(Fault fault, const Observation& seen, uint64_t HotLine::*samples) {
  constexpr double kFewestSamples = 20;
  const auto own = [&](const LineKey&, const HotLine& line) { return static_cast<double>(line.*samples); };
  const LineKey* hottest = seen.samples.most(own);
  const double most = hottest != nullptr ? own(*hottest, seen.samples.lines().at(*hottest)) : 0;
  if (most < kFewestSamples) return fault;
  fault.line = hottest;
  if (hottest->has_source)
    fault.evidence +=
        fmt::format(". Hottest line, with {:.0f}% of the samples", 100 * most / seen.samples.sum(own));
  return fault;
}

// Integer instructions count as index arithmetic on a line that reaches global memory.
std::optional<Fault> index_arithmetic(const Observation& seen) {
  constexpr double kLeastOfMix = 0.4;
  const SampledKernel& samples = seen.samples;
  const auto indices = [&](const LineKey& key, const HotLine& line) {
    return key.has_source && samples.instructions(line, "global_") > 0 ? samples.instructions(line, "integer")
                                                                       : 0;
  };
  const double share = samples.sum(indices);
  if (share < kLeastOfMix || seen.load[kIssue] < kLimiting) return std::nullopt;
  Load after = seen.load;
  after[kIssue] *= 1 - share / 2;
  return Fault{"costly_arithmetic",
               cure::kIndices,
               fmt::format("Costly arithmetic: {:.0f}% of the instructions work out addresses", 100 * share),
               samples.most(indices),
               after,
               1,
               true};
}

}  // namespace

std::optional<Fault> debug_build(const Observation& seen, const Floor& /*floor*/) {
  // Public kernels run 4 to 20 times as long with -G, unless memory limits them even so.
  constexpr double kLeft = 0.125;
  if (!seen.has(caveat::debug_build)) return std::nullopt;
  Load after = seen.load;
  for (double& load : after) load *= kLeft;
  // Of what reaches L2 and DRAM, only the stack goes.
  const double global =
      sum_of(seen, [](const LineUse& line) { return is_global(line.key->op) ? line.moved_bytes : 0; });
  for (const Resource unit : {kDram, kL2})
    after[unit] = seen.load[unit] * std::clamp(global / seen.l2_sm_bytes.number_or(global + 1), kLeft, 1.0);
  return Fault{"debug_build",
               cure::kDebugBuild,
               "Debug build: -G has turned off the compiler's optimisations",
               nullptr,
               after,
               1 / kLeft};
}

// The text goes to a buffer in the host's memory, so a printf that never runs leaves no trace there.
std::optional<Fault> device_printf(const Observation& seen, const Floor& /*floor*/) {
  // Calls take turns, and an H100 gets through about 3 bytes in a nanosecond.
  constexpr double kBytesPerNs = 3, kMostOfTime = 0.97;
  const double share = std::min(seen.host_bytes.number_or(0) / kBytesPerNs / seen.ns, kMostOfTime);
  if (!seen.has(caveat::prints) || share < 0.2) return std::nullopt;
  const auto prints = [&](const LineKey& key) {
    return seen.text_of(key).find("print") != std::string_view::npos;
  };
  const LineKey* line = seen.samples.most(
      [&](const LineKey& key, const HotLine& each) { return prints(key) ? seen.samples.time(each) : 0; });
  if (line == nullptr)
    line = key_of(worst(seen, [&](const LineUse& each) { return prints(*each.key) ? each.requests : 0; }));
  return Fault{
      "device_printf", cure::kPrinting,    "Printing: the kernel waits for its calls of printf", line,
      seen.load,       pace_without(share)};
}

std::optional<Fault> divergence(const Observation& seen, const Floor& floor) {
  constexpr double kMostLanes = 0.7;
  // A block that ends in part of a warp leaves lanes idle without any branch.
  const double filled = static_cast<double>(seen.part->shape.threads()) / (32 * seen.warps());
  const double lanes = seen.lanes.number_or(1);
  // The lanes that idle beside a serial section are filled by its cure, and not by sorting the work.
  if (lanes > kMostLanes || serial_section(seen, floor)) return std::nullopt;
  const Fault fault{"divergence", filled <= kMostLanes ? cure::kWholeWarps : cure::kSameBranches,
                    fmt::format("Divergence: {:.0f} of a warp's 32 threads run each instruction", 32 * lanes),
                    nullptr, with_full_warps(seen)};
  return filled <= kMostLanes ? fault : at_hot_line(fault, seen, &HotLine::samples);
}

std::optional<Fault> double_precision(const Observation& seen, const Floor& /*floor*/) {
  constexpr double kLeastLoad = 0.05;
  if (seen.load[kFp64] < kLeastLoad) return std::nullopt;
  // Each operation may need two conversions, which go through the 16 lanes of the special-function unit. The
  // schedulers start 128 lanes in a cycle.
  const double per_cycle = seen.load[kFp64] * seen.chip.double_lanes;
  Load after = seen.load;
  after[kFp64] = 0;
  after[kXu] = std::max(after[kXu] - 2 * per_cycle / 16, 0.0);
  const SampledKernel& samples = seen.samples;
  const double needless = samples.instructions("conversion") + samples.instructions("fp64") / 2;
  after[kIssue] =
      std::max(std::min(after[kIssue] - per_cycle / 128, after[kIssue] * (1 - needless)), after[kIssue] / 2);
  const double spared = seen.chip.is_known ? 1 - seen.chip.double_lanes / seen.chip.float_lanes : 0.5;
  const double waits = samples.waits("", "conversion") + spared * samples.waits("", "fp64");
  const Fault fault{
      "double_precision",
      cure::kFloats,
      fmt::format("Double precision: its unit is at {:.0f}% of its peak", 100 * seen.load[kFp64]),
      nullptr,
      after,
      pace_without(waits)};
  return at_hot_line(fault, seen, &HotLine::fp64_samples);
}

std::optional<Fault> costly_arithmetic(const Observation& seen, const Floor& floor) {
  constexpr double kLeastOfMix = 0.2;
  const SampledKernel& samples = seen.samples;
  if (!samples.has_mix()) return std::nullopt;
  const auto costly = std::bind_front(costly_instructions, std::cref(seen));
  const double share = samples.sum(costly);
  if (share < kLeastOfMix) return index_arithmetic(seen);
  Load after = seen.load;
  after[kIssue] *= 1 - share;
  after[kXu] = std::max(after[kXu] * (1 - std::min(2 * share, 1.0)), floor.load[kXu]);
  const LineKey* line = samples.most(costly);
  const std::string_view function = precise_function_in(seen.text_of(*line));
  return Fault{
      "costly_arithmetic", function.empty() ? cure::kDivision : cure::kFastMaths,
      fmt::format("Costly arithmetic: about {:.0f}% of the instructions are for {}", 100 * share,
                  function.empty() ? "division" : fmt::format("precise maths, such as {}", function)),
      line, after};
}

}  // namespace warptally::report
