#pragma once

#include "report/diagnosis/cures.h"
#include "report/diagnosis/floor.h"

// Each rule is a pure function of what was seen. docs/method.md gives the model.
namespace warptally::report {

// What a rule finds, and what its cure would change.
struct Fault {
  std::string_view cause;
  Cure cure;
  std::string evidence;
  const LineKey* line = nullptr;
  Load after;  // without the work that the fault causes
  // The factor by which the units would get nearer their peaks, as warps wait less or there are more of them.
  double pace = 1;
  // It says what most slow kernels have in common. A fault that is this kernel's own may lie behind it.
  bool is_general = false;
};

using Rule = std::optional<Fault>(const Observation& seen, const Floor& floor);

// access_rules.cpp: how lanes reach memory.
Rule uncoalesced, bank_conflicts, local_memory, atomic_contention;
// traffic_rules.cpp: how much is moved, and from where.
Rule host_memory, missing_reuse, narrow_access;
// instruction_rules.cpp
Rule debug_build, device_printf, divergence, double_precision, costly_arithmetic;
// parallelism_rules.cpp
Rule serial_section, too_few_warps, tail_wave, barrier;

// Takes `removed` of `of` off a load.
inline void lighten(double& load, double removed, double of) {
  if (of > 0) load *= std::max(1 - removed / of, 0.0);
}

// The load if all 32 lanes ran each instruction.
inline Load with_full_warps(const Observation& seen) {
  Load load = seen.load;
  for (const Resource unit : {kIssue, kFp64, kXu}) load[unit] *= seen.lanes.number_or(1);
  return load;
}

// Of warps that spend this share of their time less. The same warps then do as much more.
inline double pace_without(double waits) { return 1 / std::max(1 - waits, 0.01); }

}  // namespace warptally::report
