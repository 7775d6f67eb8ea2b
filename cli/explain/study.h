#pragma once

#include "report/model/profile.h"

namespace warptally::cli {

// The kernels whose source lines a second run should measure.
struct StudyPlan {
  std::vector<std::string> symbols;
  double first_launches_ns = 0;  // one of each, at full speed
};
StudyPlan plan_study(const report::Profile& profile);

// Marks `files` as made by `explain`, and adds the measured launches of `studies` to those of
// the same rank. They are joined by kernel and shape, so the program need not repeat exactly. Throws
// UsageError.
void add_studies(const report::Paths& files, const report::Paths& studies);

}  // namespace warptally::cli
