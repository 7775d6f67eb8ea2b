#pragma once

#include "report/diagnosis/observation.h"

namespace warptally::report {

struct Finding {
  std::string_view cause;
  double share = 0;  // of the time, that the cure would save
  std::string evidence, cure;
  const LineKey* line = nullptr;
};

// What each rule finds in the launch, however little it would save. docs/explain.md gives the model.
std::vector<Finding> findings_in(const Observation& seen);

}  // namespace warptally::report
