#include <fmt/format.h>

#include <cmath>

#include "report/diagnosis/occupancy.h"
#include "report/diagnosis/rules.h"

namespace warptally::report {
namespace {

constexpr double kMostlyFilled = 0.7;

double barriers_of_a_warp(const Observation& seen) {
  return seen.samples.instructions("barrier") * seen.instructions.number_or(0) / seen.warps();
}

const LineKey* busiest_line(const Observation& seen) {
  return seen.samples.most(
      [&](const LineKey&, const HotLine& line) { return seen.samples.instructions(line); });
}

// Warps that wait for a neighbour's load, once or twice, wait for memory.
bool has_serial_section(const Observation& seen) {
  constexpr double kLeastWait = 0.6, kFewBarriers = 4, kFewWorking = 2.5;
  const double wait = seen.samples.waits("barrier");
  const double working = (1 - wait) * seen.warps() / static_cast<double>(seen.part->shape.blocks());
  return wait >= kLeastWait && (barriers_of_a_warp(seen) <= kFewBarriers || working <= kFewWorking);
}

// Where many blocks have one thread each, the work is shared out already, and only the blocks are too small.
bool has_one_thread_in_a_block(const Observation& seen) {
  constexpr double kMostLanes = 1.5 / 32;
  const Shape& shape = seen.part->shape;
  const bool is_shared_out = shape.threads() == shape.blocks() && occupancy_of(*seen.part).waves > 1;
  return seen.lanes.number_or(1) <= kMostLanes && seen.pressure() < 1 && !is_shared_out;
}

// A GPU starts about one block in a cycle, so small blocks that end quickly never fill it.
std::optional<Fault> tiny_blocks(const Observation& seen) {
  constexpr double kUsualThreads = 256;
  const Shape& shape = seen.part->shape;
  const auto blocks = static_cast<double>(shape.blocks());
  const double threads = static_cast<double>(shape.threads()) / blocks;
  const double starting_ns = 1e9 * blocks / static_cast<double>(seen.part->device.clock_hz);
  if (2 * threads > kUsualThreads || starting_ns < kLimiting * seen.ns || starting_ns > 2 * seen.ns)
    return std::nullopt;
  return Fault{
      "low_occupancy",
      cure::kLargerBlocks,
      fmt::format("Low occupancy: blocks of {} threads end as fast as the GPU can start them", threads),
      nullptr,
      seen.load,
      kUsualThreads / threads};
}

}  // namespace

std::optional<Fault> serial_section(const Observation& seen, const Floor& /*floor*/) {
  constexpr double kSpared = 0.85;  // the shared form needs barriers too
  const Load shared_out = with_full_warps(seen);
  if (has_serial_section(seen)) {
    const double wait = seen.samples.waits("barrier");
    return Fault{
        "serial_section",
        cure::kShareWork,
        fmt::format("Serial section: for {:.0f}% of the time, warps wait while one {} of their block works",
                    100 * wait, seen.lanes.number_or(1) < 0.75 ? "thread" : "warp"),
        busiest_line(seen),
        shared_out,
        pace_without(kSpared * wait)};
  }
  if (!has_one_thread_in_a_block(seen)) return std::nullopt;
  return Fault{"serial_section",   cure::kOneThread, "Serial section: one thread of a warp does all the work",
               busiest_line(seen), shared_out,       32};
}

// More warps hide more latency, until some resource is at its limit.
std::optional<Fault> too_few_warps(const Observation& seen, const Floor& /*floor*/) {
  constexpr double kEnoughOccupancy = 0.5;
  // A multiprocessor that issues this often with few warps has them hide latency by their registers.
  constexpr double kWellFed = 0.35;
  if (has_serial_section(seen) || has_one_thread_in_a_block(seen)) return std::nullopt;
  const Part& part = *seen.part;
  const Occupancy room = occupancy_of(part, seen.concurrency);
  const double busy_sms =
      std::min(static_cast<double>(part.shape.blocks()) * seen.concurrency / part.device.sm_count, 1.0);
  const bool judges_warps = seen.is_counted && !seen.is_matrix_product() &&
                            seen.load[kIssue] * seen.concurrency < kWellFed * busy_sms;
  const double warps =
      judges_warps ? std::min(std::min(room.by_grid, room.by_needs) / kEnoughOccupancy, 1.0) : 1;
  if (busy_sms * warps > kMostlyFilled) return tiny_blocks(seen);
  const double pace = 1 / (busy_sms * warps);
  if (room.by_grid < room.by_needs || busy_sms <= kMostlyFilled) {
    return Fault{"small_grid",
                 cure::kMoreBlocks,
                 fmt::format("Small grid: {} x {} threads for {} SMs", part.shape.blocks(),
                             part.shape.threads() / part.shape.blocks(), part.device.sm_count),
                 nullptr,
                 seen.load,
                 pace};
  }
  return Fault{
      "low_occupancy",
      room.cure,
      fmt::format("Low occupancy: {:.0f}% of an SM's warps fit, with {}", 100 * room.by_needs, room.need),
      nullptr,
      seen.load,
      pace};
}

std::optional<Fault> tail_wave(const Observation& seen, const Floor& /*floor*/) {
  // With many waves, a fifth can also go in the gaps between one block and the next.
  constexpr double kMostBusy = 0.85, kMostBusyOfMany = 0.65, kManyWaves = 8;
  const Part& part = *seen.part;
  const double waves = occupancy_of(part).waves;
  const double busy = seen.sm_busy.number_or(1) + kLeastLaunchNs / seen.ns;
  if (part.shape.blocks() <= static_cast<uint64_t>(part.device.sm_count) || seen.concurrency > 1.2 ||
      busy > (waves < kManyWaves ? kMostBusy : kMostBusyOfMany) || tiny_blocks(seen))
    return std::nullopt;
  return Fault{"tail_wave",
               cure::kEvenWaves,
               fmt::format("Tail: {} blocks make {:.3g} waves, and the SMs are idle for {:.0f}% of the time",
                           part.shape.blocks(), waves, 100 * (1 - busy)),
               nullptr,
               seen.load,
               1 / busy};
}

std::optional<Fault> barrier(const Observation& seen, const Floor& /*floor*/) {
  // A tiled product waits a sixth of its time at barriers that it needs. It loads what it has stored many
  // times, and a tree or a scan only once or twice.
  constexpr double kLeastWait = 0.3, kLeastWaitOfTree = 0.2, kFewestBarriers = 4;
  const SampledKernel& samples = seen.samples;
  const double wait = samples.waits("barrier"), barriers = barriers_of_a_warp(seen);
  // One that shuffles has had the cure.
  const bool is_tree = samples.instructions("shared_load") < 3 * samples.instructions("shared_store") &&
                       samples.instructions("shuffle") < samples.instructions("barrier");
  if (wait < (is_tree ? kLeastWaitOfTree : kLeastWait) || barriers < kFewestBarriers ||
      has_serial_section(seen) || seen.is_matrix_product())
    return std::nullopt;
  // What passes between warps at a barrier goes through shared memory, and half of it need not.
  Load after = seen.load;
  lighten(after[kL1], seen.shared_wavefronts.number_or(0) / 2, seen.l1_wavefronts);
  after[kIssue] *= 1 - samples.instructions("barrier") - samples.instructions("shared_") / 2;
  return Fault{
      "barrier",
      cure::kFewerBarriers,
      fmt::format(
          "Barriers: warps wait for one another for {:.0f}% of the time, at about {:.0f} barriers each",
          100 * wait, barriers),
      samples.most([&](const LineKey&, const HotLine& line) { return samples.waits(line, "barrier"); }),
      after,
      pace_without(0.75 * wait),
      true};
}

}  // namespace warptally::report
