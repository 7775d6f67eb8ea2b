#pragma once

#include <map>

#include "report/formats/table.h"
#include "report/model/profile.h"

namespace warptally::report {

// What `warptally top` shows: the latest window's times, beside the latest bounds and efficiencies, which
// other windows gave.
class LiveView {
 public:
  // The files of one window.
  void add_times(const Paths& files);
  void add_measures(const Paths& files);
  // A line for each process.
  const std::vector<std::string>& idle() const { return idle_; }
  Table table(size_t rows) const;

 private:
  using Measures = std::map<std::pair<std::string, Code>, Cell>;  // by symbol and code

  static Cell measure_of(const Measures& measures, const Row& row);

  Profile times_;
  std::vector<std::string> idle_;
  Measures bounds_, loads_, stores_;
};

}  // namespace warptally::report
