#include "collectors/cupti/line_probe.h"

#include "core/metrics/catalogue.h"
#include "core/records/line_merge.h"

namespace warptally::cupti {
namespace {

std::atomic<unsigned long long> only_context = 0;  // over all of the process's collections

// One of the efficiencies' inputs, such as `gld_sectors`.
double sum_of(std::string_view input, const std::vector<SourceLine>& lines) {
  static const std::map<std::string_view, std::string_view> ops{
      {"gld", "load"}, {"gst", "store"}, {"async", "async_copy"}, {"atomic", "atomic"}};
  const size_t split = input.find('_');
  double sum = 0;
  for (const SourceLine& line : lines) {
    if (line.op == ops.at(input.substr(0, split)))
      sum += line_value(input.substr(split + 1), line.counters).number();
  }
  return sum;
}

}  // namespace

Reason LineProbe::fail(const VendorError& error) {
  return counters_.fail(error, "accesses are not counted by line", &failure_);
}

// Patched code faults in any context but the first that had some, as after cudaDeviceReset().
Reason LineProbe::obstacle(const LaunchCall& call) try {
  return failure_ == why::none && only_context != 0 && only_context != id_of(call) ? why::not_sampled
                                                                                   : failure_;
} catch (const VendorError& error) {
  return fail(error);
}

// Unlike its handle, no later context has it.
unsigned long long LineProbe::id_of(const LaunchCall& call) const {
  unsigned long long id = 0;
  DRIVER_CHECKED(driver_, cuCtxGetId, call.function.context->handle, &id);
  return id + 1;
}

Reason LineProbe::begin(LaunchCall& call) try {
  only_context = id_of(call);
  const DeviceFacts& device = call.launch.device->facts;
  return counters_.take(*this, device.index, [&] { counter_.start(call.function.context->handle, device); });
} catch (const VendorError& error) {
  return fail(error);
}

void LineProbe::record(Launch study, const LineCounter::Counts& counts) {
  const auto code = code_.of(*study.kernel);
  std::vector<SourceLine> instructions;
  for (const auto& [place, counted] : counts) {
    if (may_share_addresses(counted)) study.caveats |= caveat::shared_addresses;
    const SourceChain chain = code ? code->read().chain(place.first, place.second) : SourceChain();
    for (SourceLine& line : accesses_of(counted)) {
      std::tie(line.function, line.offset) = place;
      if (!chain.empty()) line.file = chain.front().file, line.line = chain.front().line;
      instructions.push_back(std::move(line));
    }
  }
  const DeviceFacts& device = study.device->facts;
  const MetricPlan plan(MetricRequest::parse({}, {}, {}), target_for(EngineKind::Instrument, device));
  study.device = &devices_.try_emplace(device.index, Device{device, plan}).first->second;
  study.lines = by_source_line(std::move(instructions));
  study.inputs.clear();
  for (const std::string& input : plan.inputs()) study.inputs.push_back(sum_of(input, study.lines));
  study.is_study = study.sampled = true;
  study.start_ns = epoch_ns();
  study.weight = {1};
  study.unmeasured = why::none;
  study.untimed = why::instrumented;
  pipeline_.recorder.submit(std::move(study));
}

void LineProbe::end(LaunchCall& call, bool launched) try {
  const Stopwatch watch(costs_.reading);
  const auto counts = counter_.take();
  // No counts at all would pass for a kernel without waste.
  if (launched && !counts.empty()) record(call.launch, counts);
} catch (const VendorError& error) {
  fail(error);
}

}  // namespace warptally::cupti
