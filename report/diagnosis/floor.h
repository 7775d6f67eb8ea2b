#pragma once

#include "report/diagnosis/observation.h"

namespace warptally::report {

// How near its peak a well-written kernel takes the resource that limits it.
inline constexpr double kReachable = 0.88;
// To start a launch and to end it.
inline constexpr double kLeastLaunchNs = 2500;

// The work that no version of the kernel could do without: its data, moved once, and its useful arithmetic.
struct Floor {
  Load load{};
  double bytes = 0;           // of its data
  double repeated_bytes = 0;  // that lines access again, in a further pass
  const LineUse* repeating = nullptr;
  double share = 0;            // of the launch's time. Where `missing` is set, the floor may be higher.
  double share_in_floats = 0;  // if those will do for its doubles
  Reason missing = why::none;
  Value flops;  // of a launch
};

Floor floor_of(const Observation& seen);

// The share of the kernel's instructions that this line spends on division or on precise maths.
double costly_instructions(const Observation& seen, const LineKey& key, const HotLine& line);

}  // namespace warptally::report
