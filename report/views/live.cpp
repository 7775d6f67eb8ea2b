#include "report/views/live.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/metrics/catalogue.h"
#include "report/diagnosis/diagnosis.h"
#include "report/views/figures.h"
#include "report/views/findings.h"
#include "report/views/row_keys.h"
#include "report/views/row_order.h"

namespace warptally::report {
namespace {

// Work that overlaps counts twice, so the GPU may have been idle for longer.
std::string idle_text(const Profile& profile) {
  const ProcessFacts& process = profile.processes.front();
  if (!process.end || !known(process.end->wall_ns))
    return fmt::format("Process {} has ended.", process.run.pid);
  const Tally all = sum_of_rows(profile);
  if (all.launches != 0 && all.timing.timed == 0)
    return fmt::format("Process {}: no launch ended within the window.", process.run.pid);
  double busy_ns = all.time_ns.total();
  for (const auto& [name, copy] : profile.copies) busy_ns += copy.timing.total_ns;
  const auto gpus = static_cast<double>(std::max<size_t>(process.devices.size(), 1));
  const double own_ns =
      process.end->wall_ns.number() - static_cast<double>(process.end->measuring_ns.value_or(0));
  const double idle = 1 - busy_ns / gpus / std::max({own_ns, busy_ns / gpus, 1.0});
  return fmt::format("Process {}: {} launches in {}, GPU idle ~{:.0f}%.", process.run.pid, all.launches,
                     format_number(process.end->wall_ns.number(), Unit::Nanoseconds), 100 * idle);
}

Cell efficiency(const Profile& profile, const Row& row, std::string_view metric) {
  const auto index = profile.book.find(metric);
  return index ? Cell(profile.book.value(*index, row.tally), Cell::Estimate) : Cell();
}

}  // namespace

void LiveView::add_times(const Paths& files) {
  times_ = load_profile(files, {}, {}, OnDamage::Skip);
  idle_.clear();
  for (const auto& file : files) {
    const Profile one = load_profile({file}, {}, {}, OnDamage::Skip);
    if (!one.processes.empty() && (!one.rows.empty() || times_.rows.empty())) idle_.push_back(idle_text(one));
  }
}

void LiveView::add_measures(const Paths& files) {
  const Profile profile = load_profile(files, {}, {}, OnDamage::Skip);
  for (const Row& row : profile.rows) {
    const Measures::key_type key{row.name->mangled, row.code};
    if (profile.is_explained()) {
      bounds_[key] = bound_text(diagnose(profile, row));
    } else {
      loads_[key] = efficiency(profile, row, kLoadEfficiency);
      stores_[key] = efficiency(profile, row, kStoreEfficiency);
    }
  }
}

// A window may end before a kernel's code is read. Its symbol then stands for it, unless there are twins.
Cell LiveView::measure_of(const Measures& measures, const Row& row) {
  const std::string& symbol = row.name->mangled;
  if (const auto own = measures.find({symbol, row.code}); own != measures.end()) return own->second;
  const auto first = measures.lower_bound({symbol, 0});
  const auto last = measures.upper_bound({symbol, std::numeric_limits<Code>::max()});
  const bool is_evident =
      !row.has_twin && std::distance(first, last) == 1 && (row.code == 0 || first->first.second == 0);
  return is_evident ? first->second : Cell();
}

Table LiveView::table(size_t rows) const {
  const Rows shown = ordered_rows(times_, {.key = "time", .top = rows});
  TableBuilder<const Row*> builder(shown);
  builder.add({"", "Time%", Unit::Percent}, [](const Row* row) { return time_share(*row); });
  builder.add({"", "Time", Unit::Nanoseconds}, [](const Row* row) { return total_time(row->tally); });
  builder.add({"", "Calls", Unit::Count}, [](const Row* row) { return launches(row->tally); });
  const auto add = [&](const char* title, Unit unit, const Measures& measures) {
    builder.add({"", title, unit}, [&](const Row* row) { return measure_of(measures, *row); });
  };
  add("Limited by", Unit::Text, bounds_);
  add("Load%", Unit::Percent, loads_);
  add("Store%", Unit::Percent, stores_);
  add_key_columns(builder.table, shown, times_.grouping, {});
  return std::move(builder.table);
}

}  // namespace warptally::report
