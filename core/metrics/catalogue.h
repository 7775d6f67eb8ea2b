#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/reasons.h"

namespace warptally {

// One row of catalogue.tsv.
struct CatalogueEntry {
  std::string_view name;
  std::string_view kind;  // "metric", "event", "variable", "metric,event", or "line"
  std::string_view unit;
  std::string_view sets;  // separated by commas
  bool checked = false;   // on a GPU, against ncu or a kernel with a known answer
  // Where the value comes from. Records keep the first three in `counters` under the entry's own name.
  //   either, hardware, instrument: the engine that counts it
  //   device: a property of the GPU
  //   formula: other entries and PerfWorks names
  //   lines: the same, for an event that once counted 128-byte lines
  //   samples: of a source line: `line_ns`, `kernel_ns`, `issuing_ns`, and a stall's time, as in `barrier_ns`
  //   none: nothing on today's GPUs
  std::string_view source;
  std::string_view formulas;  // separated by '|': a chip takes the first whose counters it has
  std::string_view
      nvprof_label;  // the "Metric Description" that parsers look for, where it is not the name in capitals
  std::string_view meaning;

  bool is_counter() const { return source == "either" || source == "hardware" || source == "instrument"; }
  bool is(std::string_view wanted_kind) const { return kind.find(wanted_kind) != std::string_view::npos; }
};

// The entries of a launch.
std::span<const CatalogueEntry> catalogue();

// Those of a source line, which end the table: the counters in the order of the patch's LineCounter, and then
// the formulas over them.
std::span<const CatalogueEntry> line_catalogue();
std::span<const CatalogueEntry> line_counters();
// Those that come from PC samples, and follow all others.
std::span<const CatalogueEntry> sample_catalogue();
Value line_value(std::string_view name, std::span<const double> counters);

// By nvprof's name, or by the spelling of NVIDIA's older manuals. Null if there is none.
const CatalogueEntry* find_entry(std::string_view name);

// The members of a set such as `pipes`. Empty if there is no such set.
std::vector<const CatalogueEntry*> set_members(std::string_view set);
std::vector<std::string> set_names();

// Such as `sm__cycles_active.sum`. Only a chip can say whether it exists.
inline bool is_perfworks_name(std::string_view name) { return name.find("__") != std::string_view::npos; }

// Whether a PerfWorks name counts PCIe, NVLink or chip-to-chip traffic. Only time can be collected beside it.
bool is_link_counter(std::string_view name);

void add_once(std::vector<std::string>& names, const std::string& name);

}  // namespace warptally
