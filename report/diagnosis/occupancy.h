#pragma once

#include "report/diagnosis/cures.h"
#include "report/model/profile.h"

namespace warptally::report {

// The shares of a busy multiprocessor's warps that a launch can fill.
struct Occupancy {
  double by_grid = 1;
  double by_needs = 1;
  std::string need;  // the one that leaves least room
  Cure cure;
  double waves = 0;  // its blocks, for each that the GPU holds at once
};

// With so many such launches side by side.
Occupancy occupancy_of(const Part& part, double concurrency = 1);

}  // namespace warptally::report
