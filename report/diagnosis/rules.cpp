#include "report/diagnosis/rules.h"

#include <fmt/format.h>

#include <functional>

#include "report/diagnosis/advice.h"
#include "report/diagnosis/occupancy.h"
#include "report/formats/units.h"

namespace warptally::report {
namespace {

// How near its peak a well-written kernel takes the resource that limits it.
constexpr double kReachable = 0.88;
constexpr double kLeastLaunchNs = 2500;
constexpr double kMostlyFilled = 0.7;
// Below this pressure, the kernel mostly waits for something that no resource shows.
constexpr double kTellingPressure = 0.7;
constexpr std::string_view kSharedAtomicsCure =
    "Combine the values within each warp first, or give each warp its own copy.";

// The share of the time that goes when the load falls to `after`. A kernel that keeps its busiest resource
// below kReachable has other faults too, and is taken to stay as far below.
double share_saved(const Observation& seen, const Load& after) {
  if (seen.top() <= 0 || (seen.is_matrix_product() && seen.pressure() < 1)) return 0;
  const double time = std::ranges::max(after) / std::min(seen.top(), kReachable);
  const double trust = std::pow(std::min(seen.pressure() / kTellingPressure, 1.0), 2);
  return trust * std::clamp(1 - std::max(time, kLeastLaunchNs / seen.ns), 0.0, 1.0);
}

void lighten(double& load, double removed, double of) {
  if (of > 0) load *= std::max(1 - removed / of, 0.0);
}

// By up to `removed`, but never below what is `needed`. Where the whole is unknown, the load stays.
void lighten_to(double& load, double needed, double removed, const Value& of) {
  if (known(of)) lighten(load, std::clamp(of.number() - needed, 0.0, removed), of.number());
}

using Measure = std::function<double(const LineUse&)>;

double sum_of(const Observation& seen, const Measure& measure) {
  double sum = 0;
  for (const LineUse& line : seen.lines) sum += measure(line);
  return sum;
}

// Null if it is 0 for all.
const LineUse* worst(const Observation& seen, const Measure& measure) {
  const auto found = std::ranges::max_element(seen.lines, {}, measure);
  return found != seen.lines.end() && measure(*found) > 0 ? &*found : nullptr;
}

const LineKey* key_of(const LineUse* line) { return line != nullptr ? line->key : nullptr; }
bool is_plain_global(const LineUse& line) { return is_global(line.key->op) && line.key->op != "atomic"; }
double global_bytes(const LineUse& line) { return is_global(line.key->op) ? line.requested_bytes : 0; }

// Takes up to `bytes` off DRAM and the L2 cache, but leaves what the kernel asks for.
void lighten_memory(const Observation& seen, double bytes, Load& load) {
  // Data passes the L2 cache twice where its DRAM lies behind the other half of a large GPU.
  constexpr double kL2Passes = 1.5;
  if (seen.has_unseen_traffic()) return;
  const double needed = sum_of(seen, global_bytes);
  lighten_to(load[kDram], needed, bytes, seen.dram_bytes);
  lighten_to(load[kL2], kL2Passes * needed, kL2Passes * bytes, seen.l2_bytes);
}

// For a kernel that was too long to patch. The samples say what share of its instructions reach global
// memory, and the counters how many steps those took.
std::optional<Finding> uncoalesced_by_samples(const Observation& seen) {
  constexpr double kFewestWays = 5;  // kernels that waste little reach 4
  if (!seen.part->hot_lines || !known(seen.instructions) || !known(seen.shared_wavefronts))
    return std::nullopt;
  double all = 0, accesses = 0, steps = 0, most_cycles = 0;
  const LineKey* costliest = nullptr;
  for (const auto& [key, line] : *seen.part->hot_lines) {
    for (const auto& [kind, samples] : line.instructions) {
      all += static_cast<double>(samples);
      for (const char* other : {"local_", "generic_", "atomic", "async_copy", "texture"}) {
        if (kind.starts_with(other)) return std::nullopt;  // its steps cannot be told from theirs
      }
      if (!kind.starts_with("global_")) continue;
      accesses += static_cast<double>(samples);
      steps += static_cast<double>(samples) * (kind.ends_with("_16") ? 4 : kind.ends_with("_8") ? 2 : 1);
      if (line.cycles() > most_cycles) most_cycles = line.cycles(), costliest = &key;
    }
  }
  if (accesses == 0) return std::nullopt;
  const double needed = steps / all * seen.instructions.number();
  const double taken = seen.l1_wavefronts - seen.shared_wavefronts.number();
  const double most_needed = needed * (1 + 2 / std::sqrt(accesses) + 2 / accesses);  // by the samples' chance
  if (taken < kFewestWays * most_needed) return std::nullopt;
  Load after = seen.load;
  lighten(after[kL1], taken - needed, seen.l1_wavefronts);
  return Finding{
      "uncoalesced", share_saved(seen, after),
      fmt::format(
          "Uncoalesced accesses: they take about {:.0f} times the steps that they need in the L1 cache",
          taken / needed),
      std::string(advice_for({}, {.pattern = "spread"})->cure), costliest};
}

std::optional<Finding> uncoalesced(const Observation& seen) {
  if (!seen.has_lines) return uncoalesced_by_samples(seen);
  // Many lanes that read one address, or a part of one word each, would move no less in any other layout.
  const auto waste = [](const LineUse& line) {
    const double stride = std::abs(line.tally->stride_bytes);
    const bool is_harmless =
        !is_plain_global(line) || line.tally->pattern == "broadcast" || (stride != 0 && stride <= 4);
    return is_harmless ? 0 : line.moved_bytes - line.requested_bytes;
  };
  const LineUse* line = worst(seen, waste);
  const double wasted = sum_of(seen, waste);
  const Advice* advice = line != nullptr ? advice_for(*line->key, *line->tally) : nullptr;
  if (advice == nullptr || wasted < kHarmlessWaste * sum_of(seen, global_bytes)) return std::nullopt;

  Load after = seen.load;
  // A step of the L1 cache serves one sector at worst.
  const double needed = sum_of(seen, [](const LineUse& each) {
    return fewest_wavefronts(each) + (is_global(each.key->op) ? 0 : each.conflicts);
  });
  lighten_to(after[kL1], needed, wasted / kSectorBytes, seen.l1_wavefronts);
  lighten_memory(seen, 2 * wasted, after);  // DRAM moves sectors in pairs
  const double stride = line->tally->stride_bytes;
  return Finding{"uncoalesced", share_saved(seen, after),
                 fmt::format("Uncoalesced {}: {:.0f}% of the bytes are used, {}{}",
                             line->key->op == "store" ? "store" : "load",
                             100 * line->requested_bytes / line->moved_bytes, advice->shown,
                             stride != 0 ? fmt::format(" of {} B", exact_number(stride)) : ""),
                 std::string(advice->cure), line->key};
}

std::optional<Finding> bank_conflicts(const Observation& seen) {
  constexpr double kFewestWaysUnplaced = 1.5;  // cuDNN's and cuBLAS's tuned products show up to 1.4
  const auto conflicts = [](const LineUse& line) {
    return line.key->op == "shared_load" || line.key->op == "shared_store" ? line.conflicts : 0;
  };
  // The hardware also counts clashes with other traffic, which no layout avoids.
  if (seen.lines.empty() && (!known(seen.shared_conflicts) || !known(seen.shared_wavefronts)))
    return std::nullopt;
  const double extra = seen.lines.empty() ? seen.shared_conflicts.number() : sum_of(seen, conflicts);
  if (extra <= 0) return std::nullopt;
  Load after = seen.load;
  lighten(after[kL1], extra, seen.l1_wavefronts);
  const LineUse* line = worst(seen, conflicts);
  const double ways = line != nullptr ? 1 + line->conflicts / fewest_wavefronts(*line)
                                      : seen.shared_wavefronts.number() /
                                            std::max(seen.shared_wavefronts.number() - extra, 1.0);
  if (seen.lines.empty() && ways < kFewestWaysUnplaced) return std::nullopt;
  return Finding{"bank_conflicts", share_saved(seen, after),
                 fmt::format("Bank conflicts: {:.2g} ways", std::min(ways, 32.0)),
                 "Let neighbouring threads use neighbouring words of shared memory: pad each row by one "
                 "element, as in tile[32][33], or swap the indices.",
                 key_of(line)};
}

std::optional<Finding> local_memory(const Observation& seen) {
  const auto steps = [](const LineUse& line) {
    return line.key->op.starts_with("local_") ? fewest_wavefronts(line) : 0;
  };
  const double local = std::max(sum_of(seen, steps), seen.local_loads.number_or(0));
  if (local <= 0) return std::nullopt;
  // Lanes with different indices each take a step of their own, so only the other accesses' steps are sure to
  // stay.
  const double others = sum_of(seen, [](const LineUse& line) {
    return line.key->op.starts_with("local_")
               ? 0
               : std::max(fewest_wavefronts(line), line.moved_bytes / 64) + line.conflicts;
  });
  const double removed =
      seen.lines.empty() ? 2 * local : std::clamp(seen.l1_wavefronts - others, local, 32 * local);
  Load after = seen.load;
  lighten(after[kL1], removed, seen.l1_wavefronts);
  lighten_memory(seen, 128 * removed, after);
  // Each needs its address too.
  lighten_to(after[kIssue], 0.4 * seen.instructions.number_or(0), 3 * local, seen.instructions);
  const double warps = static_cast<double>(seen.part->shape.threads()) / 32;
  return Finding{"local_memory", share_saved(seen, after),
                 fmt::format("Local memory: {:.0f} accesses in each thread", std::ceil(local / warps)),
                 "Index a thread's arrays only by constants, so that they stay in registers, or put them in "
                 "shared memory. If `nvcc -Xptxas -v` shows spills, allow more registers.",
                 key_of(worst(seen, steps))};
}

// A float's atomic in shared memory is a loop, and CUPTI counts its further rounds as plain accesses. So only
// its time can show them.
std::optional<Finding> retried_atomics(const Observation& seen) {
  constexpr double kLeastShare = 0.5;
  const LineUse* line =
      worst(seen, [](const LineUse& each) { return each.key->op == "shared_atomic" ? each.requests : 0; });
  if (line == nullptr || line->conflicts != 0 || !seen.part->hot_lines) return std::nullopt;
  double all = 0, own = 0;
  for (const auto& [key, hot] : *seen.part->hot_lines) {
    all += hot.cycles();
    if (key.place == line->key->place && key.position == line->key->position) own = hot.cycles();
  }
  // A round takes the L1 cache three steps: one to load, and two to swap.
  if (own <= kLeastShare * all || 3 * line->requests < kLeastShare * seen.l1_wavefronts) return std::nullopt;
  Load after = seen.load;
  for (const Resource resource : {kL1, kIssue}) after[resource] *= 1 - own / all;
  return Finding{
      "atomic_contention", share_saved(seen, after),
      fmt::format("Contended atomics: those in shared memory take {:.0f}% of the time", 100 * own / all),
      std::string(kSharedAtomicsCure), line->key};
}

std::optional<Finding> atomic_contention(const Observation& seen) {
  if (auto retried = retried_atomics(seen)) return retried;
  const auto in_shared = [](const LineUse& line) {
    return line.key->op == "shared_atomic" ? line.conflicts : 0;
  };
  Load after = seen.load;
  const double shared_steps = sum_of(seen, in_shared);
  const bool is_global_unit = seen.load[kAtomicUnit] * seen.l1_wavefronts >= seen.load[kL1] * shared_steps;
  if (!is_global_unit) {
    // A float's atomic is a loop, which goes round once for each lane that it meets.
    const double all_steps = shared_steps + sum_of(seen, [](const LineUse& line) {
                               return line.key->op == "shared_atomic" ? line.requests : 0;
                             });
    const double share = std::min(3 * shared_steps / seen.l1_wavefronts, shared_steps / all_steps);
    after[kL1] *= 1 - share;
    after[kIssue] *= 1 - share;
    const LineUse* line = worst(seen, in_shared);
    return Finding{"atomic_contention", share_saved(seen, after),
                   fmt::format("Contended atomics: {:.0f} lanes take turns in shared memory",
                               1 + line->conflicts / line->requests),
                   std::string(kSharedAtomicsCure), line->key};
  }
  if (seen.load[kAtomicUnit] <= 0) return std::nullopt;
  after[kAtomicUnit] = seen.mean_atomic_load.number_or(0) / 8;
  const LineUse* line = worst(seen, [](const LineUse& each) {
    return each.key->op == "atomic" ? each.requests + each.conflicts : 0;
  });
  std::string evidence = seen.has_atomic_load
                             ? fmt::format("Contended atomics: the busiest atomic unit is at {:.0f}%",
                                           100 * seen.load[kAtomicUnit])
                             : fmt::format("Contended atomics: {:.0f} lanes meet at one address",
                                           line != nullptr ? 1 + line->conflicts / line->requests : 1);
  if (seen.has_atomic_load && known(seen.mean_atomic_load))
    evidence += fmt::format(", and the mean one at {:.0f}%", 100 * seen.mean_atomic_load.number());
  return Finding{"atomic_contention", share_saved(seen, after), evidence,
                 "Combine the values within each warp or block first, and make one atomic for each.",
                 key_of(line)};
}

// Adds the line with most of such samples. Where code without lines has more, none is named.
Finding at_hot_line(Finding finding, const Observation& seen, uint64_t HotLine::*samples) {
  constexpr double kFewestSamples = 20;
  if (!seen.part->hot_lines) return finding;
  double all = 0, most = 0;
  for (const auto& [key, line] : *seen.part->hot_lines) {
    const auto own = static_cast<double>(line.*samples);
    all += own;
    if (own > most && own >= kFewestSamples) most = own, finding.line = &key;
  }
  if (finding.line != nullptr && finding.line->has_source)
    finding.evidence += fmt::format(". Hottest line, with {:.0f}% of the samples", 100 * most / all);
  return finding;
}

std::optional<Finding> divergence(const Observation& seen) {
  constexpr double kMostLanes = 0.7;
  // A block that ends in part of a warp leaves lanes idle without any branch.
  const auto& block = seen.part->shape.block;
  const double threads = block[0] * block[1] * block[2], filled = threads / (32 * std::ceil(threads / 32));
  const double lanes = seen.lanes.number_or(1);
  if (lanes > kMostLanes) return std::nullopt;
  Load after = seen.load;
  for (const Resource resource : {kIssue, kFp64, kXu}) after[resource] *= lanes;
  const Finding finding{
      "divergence", share_saved(seen, after),
      fmt::format("Divergence: {:.0f} of a warp's 32 threads run each instruction", 32 * lanes),
      filled <= kMostLanes ? "Make the block a multiple of 32 threads."
                           : "Let the threads of a warp take the same branches and loop as often: "
                             "sort or group the work by kind and length."};
  return filled <= kMostLanes ? finding : at_hot_line(finding, seen, &HotLine::samples);
}

std::optional<Finding> double_precision(const Observation& seen) {
  constexpr double kLeastLoad = 0.05;
  // Conversions to and from double go through the special-function unit.
  if (seen.load[kFp64] < kLeastLoad) return std::nullopt;
  Load after = seen.load;
  after[kFp64] = 0;
  after[kXu] = std::max(after[kXu] - 8 * seen.load[kFp64], 0.0);
  after[kIssue] = std::max(after[kIssue] - seen.load[kFp64] / 2, after[kIssue] / 2);
  const Finding finding{
      "double_precision", share_saved(seen, after),
      fmt::format("Double precision: its unit is at {:.0f}% of its peak", 100 * seen.load[kFp64]),
      "If float is precise enough, look for doubles: write 0.5f for 0.5, and call expf for exp."};
  return at_hot_line(finding, seen, &HotLine::fp64_samples);
}

// A GPU starts about one block in a cycle, so small blocks that end quickly never fill it.
std::optional<Finding> tiny_blocks(const Observation& seen) {
  constexpr double kUsualThreads = 256;
  const Shape& shape = seen.part->shape;
  const auto blocks = static_cast<double>(shape.blocks());
  const double threads = static_cast<double>(shape.threads()) / blocks;
  const double starting_ns = 1e9 * blocks / static_cast<double>(seen.part->device.clock_hz);
  if (2 * threads > kUsualThreads || starting_ns < kLimiting * seen.ns || starting_ns > 2 * seen.ns)
    return std::nullopt;
  return Finding{
      "low_occupancy", std::max(1 - std::max(threads / kUsualThreads, seen.top() / kReachable), 0.0),
      fmt::format("Low occupancy: blocks of {} threads end as fast as the GPU can start them", threads),
      "Use blocks of 256 threads or more, or give each thread several elements."};
}

// More warps hide more latency, until some resource is at its limit. A matrix product needs few, by design.
std::optional<Finding> too_few_warps(const Observation& seen) {
  constexpr double kEnoughOccupancy = 0.5;
  const Part& part = *seen.part;
  const Occupancy room = occupancy_of(part.device, part.shape, part.tally.resources.value_or(Resources{}));
  const double busy_sms = std::min(static_cast<double>(part.shape.blocks()) / part.device.sm_count, 1.0);
  const bool judges_warps = seen.is_counted && !seen.is_matrix_product();
  const double warps =
      judges_warps ? std::min(std::min(room.by_grid, room.by_needs) / kEnoughOccupancy, 1.0) : 1;
  if (busy_sms * warps > kMostlyFilled) return tiny_blocks(seen);
  const double share = std::clamp(
      1 - std::max({busy_sms * warps, seen.top() / kReachable, kLeastLaunchNs / seen.ns}), 0.0, 1.0);
  if (room.by_grid < room.by_needs || busy_sms <= kMostlyFilled) {
    return Finding{"small_grid", share,
                   fmt::format("Small grid: {} x {} threads for {} multiprocessors", part.shape.blocks(),
                               part.shape.threads() / part.shape.blocks(), part.device.sm_count),
                   "Split the work over more blocks, batch several launches into one, or run them side by "
                   "side in streams."};
  }
  return Finding{"low_occupancy", share,
                 fmt::format("Low occupancy: {:.0f}% of a multiprocessor's warps fit, with {}",
                             100 * room.by_needs, room.need),
                 std::string(room.cure)};
}

}  // namespace

std::vector<Finding> findings_in(const Observation& seen) {
  std::vector<Finding> findings;
  for (const auto rule : {uncoalesced, bank_conflicts, local_memory, atomic_contention, divergence,
                          double_precision, too_few_warps}) {
    if (auto finding = rule(seen)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace warptally::report
