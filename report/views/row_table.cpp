#include "report/views/row_table.h"

#include <fmt/format.h>

#include <cmath>

#include "core/metrics/catalogue.h"
#include "report/views/figures.h"
#include "report/views/findings.h"
#include "report/views/metric_tables.h"
#include "report/views/row_keys.h"

namespace warptally::report {
namespace {

constexpr double kWidePoints = 20;
constexpr double kMuchUnseen = 0.25;  // of the kernels' time

class RowTable {
 public:
  RowTable(const Profile& profile, const Rows& rows)
      : profile_(profile), book_(profile.book), rows_(rows), builder_(rows) {}

  Table for_people(Detail detail) {
    const bool full = detail == Detail::Full;
    const bool timed = builder_.any([](const Row* row) { return row->tally.timing.timed != 0; });
    if (timed) builder_.add({"", "Time%", Unit::Percent}, [](const Row* row) { return time_share(*row); });
    add({"", "Time", Unit::Nanoseconds}, total_time);
    if (timed && full) add({"", "Avg", Unit::Nanoseconds}, marked_mean_time);
    add({"", "Calls", Unit::Count}, launches);
    if (timed && full) add({"", "Timed", Unit::Count}, [](const Tally& tally) { return tally.timing.timed; });
    if (full && !book_.metrics().empty())
      add({"", "Measured", Unit::Count}, [](const Tally& tally) { return tally.measured; });
    for (const size_t metric : metrics_in_columns(book_, detail)) {
      add_metric({"", metric_title(book_.metrics()[metric]), unit_of(book_.info(metric))}, metric);
      add_wide_interval(book_.metrics()[metric]);
    }
    if (book_.has_traffic()) add({"", "Wasted", Unit::Bytes}, wasted_bytes);
    if (full) add_spreads();
    const Caveats shown = book_.has_traffic() ? ~Caveats{} : time_caveats();
    add_caveats<const Row*>(builder_, [&](const Row* row) { return row->tally.caveats & shown; });
    if (timed &&
        std::ranges::any_of(profile_.rows, [](const Row& row) { return row.tally.timing.timed == 0; })) {
      builder_.table.notes.emplace_back("Time% is the share among the kernels that have a time.");
    }
    note_on_gaps();
    if (timed && std::ranges::any_of(profile_.processes, [](const auto& each) {
          return each.run.engine == "instrument" && !each.run.runs;
        }))
      builder_.table.notes.emplace_back(
          "The instrumenting engine times by events, which add about 3 us to each launch.");
    return std::move(builder_.table);
  }

  Table for_programs() {
    add(number("launches"), launches);
    add(number("measured"), [](const Tally& tally) { return tally.measured; });
    add(number("timed"), [](const Tally& tally) { return tally.timing.timed; });
    builder_.add(number("processes"), [](const Row* row) { return row->processes; });
    for (size_t metric = 0; metric < book_.metrics().size(); ++metric)
      add_metric(number(book_.metrics()[metric]), metric);
    add_raw_figures();
    add_estimates();
    for (size_t metric = 0; metric < book_.metrics().size(); ++metric) {
      const auto& name = book_.metrics()[metric];
      add_extremes(name, [=](const Row* row) { return peek(row->tally.metrics, metric); });
      add_extremes(name + "_process", [=](const Row* row) { return peek(row->process_metrics, metric); });
    }
    add_counters();
    add({"caveats", ""}, [](const Tally& tally) { return caveat_text(tally.caveats); });
    add_intervals();
    add_diagnosis_columns(builder_, profile_);
    add(number("studied"), [](const Tally& tally) { return tally.studied; });
    add(number("total_ns_low"), least_time);
    add(number("total_ns_high"), most_time);
    return std::move(builder_.table);
  }

 private:
  using SamplesOf = std::function<Samples(const Row*)>;

  static Column number(std::string key) { return {std::move(key), "", Unit::Number}; }

  void add(Column column, const std::function<Cell(const Tally&)>& cell) {
    builder_.add(std::move(column), [&](const Row* row) { return cell(row->tally); });
  }

  void add_metric(Column column, size_t metric) {
    add(std::move(column),
        [&](const Tally& tally) { return Cell(book_.value(metric, tally), mark_of_metrics(tally)); });
  }

  void add_wide_interval(const std::string& metric) {
    const auto text = [&](const Row* row) -> std::string {
      if (!is_efficiency(metric) || !known(book_.value(metric, row->tally))) return {};
      const Interval interval = book_.interval(metric, row->tally);
      return interval.high - interval.low > kWidePoints ? '(' + interval_text(interval) + ')' : "";
    };
    if (!builder_.any([&](const Row* row) { return !text(row).empty(); })) return;
    builder_.add({"", "(95%)", Unit::Percent}, text);
    add_once(builder_.table.notes,
             "(95%): where the whole run's efficiency lies, if the samples leave much room. A longer run or "
             "a higher `--overhead` leaves less, and `--sample all` none.");
  }

  // Any one row could hold all of that time, so it is stated once.
  void note_on_gaps() {
    double unseen_ns = 0;
    for (const Row* row : rows_) {
      const TimeDoubt& doubt = row->tally.time_doubt;
      if (doubt.has_gaps) unseen_ns = std::fmax(unseen_ns, doubt.idle_ns);
    }
    if (!std::isfinite(unseen_ns) || unseen_ns <= kMuchUnseen * sum_of_rows(profile_).time_ns.total()) return;
    builder_.table.notes.push_back(fmt::format(
        "Time: launches were timed in windows, so rare slow ones may add up to {}, in which the GPU "
        "seemed idle. `-m none` times every launch.",
        format_number(unseen_ns, Unit::Nanoseconds)));
  }

  void add_intervals() {
    for (const auto metric : {kLoadEfficiency, kStoreEfficiency}) {
      if (!book_.find(metric)) continue;
      for (const auto& [suffix, end] :
           {std::pair{"_low", &Interval::low}, std::pair{"_high", &Interval::high}}) {
        add(number(std::string(metric) + suffix), [&, bound = end](const Tally& tally) {
          const Value value = book_.value(metric, tally);
          return known(value) ? Value{book_.interval(metric, tally).*bound} : value;
        });
      }
    }
  }

  void add_raw_figures() {
    add(number("wasted_bytes"), [](const Tally& tally) { return measured_bytes(tally.wasted_bytes, tally); });
    add(number("total_ns"), timed_total);
    add(number("mean_ns"), mean_time);
    add(number("min_ns"), shortest_time);
    add(number("max_ns"), longest_time);
    add(number("mean_host_ns"), mean_host_time);
    add(number("device_launches"), device_launches);
  }

  void add_estimates() {
    add(number("estimated_wasted_bytes"), wasted_bytes);
    add(number("estimated_moved_bytes"), moved_bytes);
    add(number("estimated_total_ns"), total_time);
    builder_.add(number("estimated_time_percent"), [](const Row* row) { return time_share(*row); });
    add({"lower_bounds", ""}, [](const Tally& tally) {
      std::vector<std::string_view> figures;
      if (launches(tally).mark == Cell::AtLeast) figures.emplace_back("launches");
      if (wasted_bytes(tally).mark == Cell::AtLeast) figures.emplace_back("bytes");
      if (total_time(tally).mark == Cell::AtLeast) figures.emplace_back("time");
      return fmt::to_string(fmt::join(figures, " "));
    });
    add_extremes("estimated_total_ns_process", [](const Row* row) { return row->process_time_ns; });
  }

  void add_extremes(const std::string& key, const SamplesOf& samples) {
    builder_.add(number(key + "_min"), [&](const Row* row) { return least(samples(row)); });
    builder_.add(number(key + "_max"), [&](const Row* row) { return greatest(samples(row)); });
  }

  void add_counters() {
    for (size_t counter = 0; counter < book_.counters().size(); ++counter) {
      const auto has = [=](const Row& row) { return peek(row.tally.counters, counter).count != 0; };
      if (std::ranges::none_of(profile_.rows, has)) continue;
      builder_.add(number(book_.counters()[counter] + "_sum"), [&](const Row* row) {
        return has(*row) ? Cell(peek(row->tally.counters, counter).sum) : Cell();
      });
    }
  }

  void add_spreads() {
    bool over_launches = false, over_processes = false;
    for (const auto name : {kLoadEfficiency, kStoreEfficiency}) {
      const auto metric = book_.find(name);
      if (!metric) continue;
      const auto title = metric_title(std::string(name));
      over_launches |= add_spread(title + "/launch", Unit::Percent,
                                  [&](const Row* row) { return peek(row->tally.metrics, *metric); });
      over_processes |= add_spread(title + "/process", Unit::Percent,
                                   [&](const Row* row) { return peek(row->process_metrics, *metric); });
    }
    over_processes |=
        add_spread("Time/process", Unit::Nanoseconds, [](const Row* row) { return row->process_time_ns; });
    if (over_launches || over_processes) {
      builder_.table.notes.emplace_back(
          "A..B: the least and the greatest for one launch or process, where they differ.");
    }
  }

  // Adds the column only if some row has a spread to show.
  bool add_spread(const std::string& title, Unit unit, const SamplesOf& samples) {
    const auto text = [&](const Row* row) { return spread_text(samples(row), unit); };
    if (!builder_.any([&](const Row* row) { return !text(row).empty(); })) return false;
    builder_.add({"", title, unit}, text);
    return true;
  }

  const Profile& profile_;
  const MetricBook& book_;
  const Rows& rows_;
  TableBuilder<const Row*> builder_;
};

std::string note_on_rest(const Profile& profile, const Rows& rows) {
  double wasted = 0;
  for (const auto& row : profile.rows) wasted += row.tally.wasted_bytes.total();
  double rest = wasted;
  for (const auto* row : rows) rest -= row->tally.wasted_bytes.total();
  const auto is_unknown = [](const Row& row) { return !wasted_bytes(row.tally).number; };
  const auto unknown = std::ranges::count_if(profile.rows, is_unknown) -
                       std::ranges::count_if(rows, [&](const Row* row) { return is_unknown(*row); });
  std::string share;
  if (wasted > 0 && unknown != 0) {
    share = fmt::format(" What {} of the others waste is unknown.", unknown);
  } else if (wasted > 0 && !profile.grouping.by("range")) {
    share = fmt::format(" The others have {:.1f}% of the wasted bytes.", std::max(0.0, 100 * rest / wasted));
  }
  return fmt::format("{} of {} rows.{} `warptally report --top 0` lists all.", rows.size(),
                     profile.rows.size(), share);
}

}  // namespace

Table row_table(const Profile& profile, const Rows& rows, Detail detail) {
  RowTable columns(profile, rows);
  auto table = detail == Detail::Data ? columns.for_programs() : columns.for_people(detail);
  add_key_columns(table, rows, profile.grouping, label_columns(profile));
  if (std::ranges::any_of(rows, [](const Row* row) {
        return row->tally.launches_missing || row->tally.launches_estimated;
      })) {
    table.notes.emplace_back(
        "Only a launch's own record says when it ran, and in which ranges. Run with `--trace` to record "
        "every launch.");
  }
  if (rows.size() < profile.rows.size()) table.notes.push_back(note_on_rest(profile, rows));
  return table;
}

}  // namespace warptally::report
