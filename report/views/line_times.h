#pragma once

#include "report/model/profile.h"

namespace warptally::report {

// Where a kernel's time goes.
struct LineTime {
  const LineKey* key;  // without an op
  double ns = 0;
  std::map<std::string, double> inputs;  // of the catalogue's formulas
  std::string stall;                     // what it mostly waits for, in plain words
  // The outermost call by which most of it was inlined. Null where that is no other line.
  const SourcePlace* caller = nullptr;

  // A `samples` row of the catalogue.
  Value figure(std::string_view name) const;
};

// The costliest first. Empty where no waits were sampled.
std::vector<LineTime> line_times(const Row& row);

// As a sentence on the few lines that take most of it. Empty where none does.
std::string costliest_lines_text(const Row& row);

}  // namespace warptally::report
