#pragma once

#include "report/diagnosis/observation.h"

namespace warptally::report {

// A launch this short is mostly its own start and end.
inline constexpr double kShortLaunchNs = 5000;

struct Finding {
  std::string_view cause;
  double share = 0;  // of the time, that the cure would save
  std::string evidence, cure;
  const LineKey* line = nullptr;
};

// What each rule finds in the launch, however little it would save. docs/explain.md gives the model.
std::vector<Finding> findings_in(const Observation& seen);

}  // namespace warptally::report
