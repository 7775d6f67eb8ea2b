#pragma once

#include "collectors/cupti/hot_lines.h"
#include "collectors/cupti/trace_probe.h"

namespace warptally::cupti {

// Finds where a launch's time goes, by PC sampling. It runs alone and at full speed, and nothing is held
// between launches.
class PcProbe final : public Probe {
 public:
  PcProbe(const Shared& shared, HotLines& hot_lines)
      : Probe(shared, {.can_be_given_up = false, .needs_profiler = false}), hot_lines_(hot_lines) {}

  // Of the next launch, for the interval.
  void expect(double ns) { expected_ns_ = ns; }
  double expected_ns() const { return expected_ns_; }
  Reason obstacle(const LaunchCall& /*call*/) override { return failure_; }
  Reason begin(LaunchCall& call) override;
  void end(LaunchCall& call, bool launched) override;
  bool release() override;
  // Whether the last launch took so much longer than expected that it gave nothing.
  bool has_overflowed() const { return has_overflowed_; }

  // Around the first count of a kernel, or it could never be sampled.
  void stand_by(CUcontext context);
  void stand_down() {
    if (still_running_ == nullptr) sampler_.reset();
  }

 private:
  Reason fail(const VendorError& error);

  HotLines& hot_lines_;
  std::optional<PcSampler> sampler_;
  Context* still_running_ = nullptr;
  double expected_ns_ = 0;
  uint32_t power_ = 0;
  bool has_overflowed_ = false;
  Reason failure_ = why::none;
};

}  // namespace warptally::cupti
