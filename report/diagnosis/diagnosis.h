#pragma once

#include "report/diagnosis/rules.h"

namespace warptally::report {

// What limits a row's launches, and what would make them faster.
struct Diagnosis {
  Reason no_bound = why::not_explained;
  std::string_view bound;        // as in the reports' data
  std::string_view bound_words;  // for people
  Value bound_percent = unknown(why::not_explained);
  Value dram_bytes_per_s = unknown(why::not_explained);

  Value saving_ns = unknown(why::not_explained);  // of all findings. 0 only if every cause was looked for.
  std::vector<Finding> findings;                  // the largest first
  double time_ns = 0;                             // what their shares are of
  bool is_counted = false;
  bool lacks_lines = false;  // they could show a cause
  bool lacks_units = false;  // the hardware was read, but not each of its units
  bool lacks_lanes = false;  // it is bound by instructions, and how many threads run each is unknown

  bool is_at_limit() const { return saving_ns.number_or(1) == 0 && bound_percent.number_or(0) >= 75; }
};

Diagnosis diagnose(const Profile& profile, const Row& row);

}  // namespace warptally::report
