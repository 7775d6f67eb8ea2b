#include "collectors/cupti/pc_probe.h"

#include <algorithm>
#include <cmath>

namespace warptally::cupti {
namespace {

// Reading one takes 35 ns, and the GPU's buffer holds 4 million.
constexpr double kMostSamples = 100'000;
constexpr uint32_t kLongestPower = 31;

}  // namespace

Reason PcProbe::fail(const VendorError& error) {
  sampler_.reset();
  const Reason reason = counters_.fail(error, "lines get no time");
  if (reason != why::counters_busy) failure_ = reason;
  return reason;
}

void PcProbe::stand_by(CUcontext context) try {
  if (failure_ == why::none) sampler_.emplace(api_, context, kLongestPower);
} catch (const VendorError& error) {
  fail(error);
}

Reason PcProbe::begin(LaunchCall& call) try {
  const DeviceFacts& device = call.launch.device->facts;
  const double cycles = expected_ns_ / 1e9 * static_cast<double>(device.clock_hz) * device.sm_count;
  power_ = static_cast<uint32_t>(
      std::clamp(std::ceil(std::log2(cycles / kMostSamples)), 8.0, double{kLongestPower}));
  const Reason obstacle = counters_.take(*this, device.index, [&] {
    sampler_.emplace(api_, call.function.context->handle, power_);
    sampler_->start();
  });
  if (obstacle != why::none) sampler_.reset();
  return obstacle;
} catch (const VendorError& error) {
  return fail(error);
}

void PcProbe::record(const Kernel& kernel, const std::string& function, const SampledCode::Samples& samples) {
  const auto code = kernel.selected ? code_.of(kernel) : nullptr;
  if (!code) return;
  for (HotLineRecord& line : code->by_line(function, samples)) {
    line.mangled = kernel.name.mangled;
    line.twin = kernel.name.twin;
    line.interval = uint64_t{1} << power_;
    pipeline_.recorder.submit(std::move(line));
  }
}

void PcProbe::end(LaunchCall& call, bool /*launched*/) try {
  const Stopwatch watch(costs_.reading);
  call.function.context->await(plan_.patience.own_work);
  const auto all = sampler_->take();
  sampler_.reset();
  has_overflowed_ = !all;
  if (!all) return;
  // Samples name a function, and in a graph nothing else tells whose they are.
  for (const auto& [function, samples] : *all)
    record(call.launch.graph ? registry_.kernel(function) : *call.launch.kernel, function, samples);
} catch (const VendorError& error) {
  fail(error);
}

}  // namespace warptally::cupti
