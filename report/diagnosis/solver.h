#pragma once

#include "report/diagnosis/rules.h"

namespace warptally::report {

// The model cannot tell a smaller saving from none.
inline constexpr double kLeastShare = 0.12;

struct Fix {
  Fault fault;
  double share = 0;  // of the launch's time, that it saves after the fixes before it
};

// The faults that this author can cure, in the order in which to do so.
std::vector<Fix> solve(const Observation& seen, const Floor& floor, const Author& author);

}  // namespace warptally::report
