#pragma once

#include "collectors/cupti/kept_code.h"
#include "collectors/cupti/pc_sampler.h"
#include "collectors/cupti/trace_probe.h"
#include "collectors/driver/registry.h"

namespace warptally::cupti {

// Finds where a launch's time goes, by PC sampling. It runs alone and at full speed, and nothing is held
// between launches.
class PcProbe final : public Probe {
 public:
  PcProbe(const Shared& shared, KeptCode& code, Registry& registry)
      : Probe(shared, {.can_be_given_up = false, .needs_profiler = false}),
        code_(code),
        registry_(registry) {}

  // Of the next launch, for the interval.
  void expect(double ns) { expected_ns_ = ns; }
  double expected_ns() const { return expected_ns_; }
  Reason obstacle(const LaunchCall& /*call*/) override { return failure_; }
  Reason begin(LaunchCall& call) override;
  void end(LaunchCall& call, bool launched) override;
  // Whether the last launch took so much longer than expected that it gave nothing.
  bool has_overflowed() const { return has_overflowed_; }

  // Around the first count of a kernel, or it could never be sampled.
  void stand_by(CUcontext context);
  void stand_down() { sampler_.reset(); }

 private:
  void record(const Kernel& kernel, const std::string& function, const SampledCode::Samples& samples);
  Reason fail(const VendorError& error);

  KeptCode& code_;
  Registry& registry_;
  std::optional<PcSampler> sampler_;
  double expected_ns_ = 0;
  uint32_t power_ = 0;
  bool has_overflowed_ = false;
  Reason failure_ = why::none;
};

}  // namespace warptally::cupti
