#pragma once

#include "collectors/cupti/kept_code.h"
#include "collectors/cupti/line_counter.h"
#include "collectors/cupti/trace_probe.h"

namespace warptally::cupti {

// Counts a launch's accesses to memory by source line, in patched code, and records them as a study.
class LineProbe final : public Probe {
 public:
  LineProbe(const Shared& shared, KeptCode& code)
      : Probe(shared, {.can_be_given_up = false, .needs_profiler = true}), code_(code) {}

  Reason obstacle(const LaunchCall& call) override;
  Reason begin(LaunchCall& call) override;
  void end(LaunchCall& call, bool launched) override;

 private:
  void record(Launch study, const LineCounter::Counts& counts);
  unsigned long long id_of(const LaunchCall& call) const;
  Reason fail(const VendorError& error);

  KeptCode& code_;
  LineCounter counter_{api_};
  std::map<int, Device> devices_;  // with the plan of the efficiencies
  Reason failure_ = why::none;
};

}  // namespace warptally::cupti
