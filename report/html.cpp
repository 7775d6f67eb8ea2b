#include "report/html.h"

#include <fmt/format.h>

#include <set>
#include <sstream>

#include "core/embedded.h"
#include "core/text.h"
#include "core/version.h"
#include "report/data_formats.h"
#include "report/line_table.h"
#include "report/metric_tables.h"
#include "report/reasons.h"
#include "report/row_keys.h"
#include "report/row_table.h"
#include "report/short_names.h"

namespace warptally::report {

WARPTALLY_EMBEDDED(page_html)
WARPTALLY_EMBEDDED(page_css)
WARPTALLY_EMBEDDED(page_elements_js)
WARPTALLY_EMBEDDED(page_axes_js)
WARPTALLY_EMBEDDED(page_scatter_js)
WARPTALLY_EMBEDDED(page_sweep_js)
WARPTALLY_EMBEDDED(page_table_js)
WARPTALLY_EMBEDDED(page_details_js)
WARPTALLY_EMBEDDED(page_main_js)

namespace {

constexpr size_t kNameWidth = 72;
constexpr size_t kMostLines = 20000;

template <typename Texts>
std::string json_list(const Texts& texts) {
  std::vector<std::string> items;
  items.reserve(texts.size());
  for (const auto& text : texts) items.push_back(json_string(text));
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string json_table(const Table& table) {
  std::ostringstream json;
  write_json(json, table);
  return std::move(json).str();
}

std::string about(const Profile& profile) {
  std::set<std::string> gpus, engines;
  for (const auto& process : profile.processes) {
    if (!process.run.engine.empty()) engines.insert(process.run.engine);
    for (const auto& device : process.devices) gpus.insert(device.name);
  }
  auto messages = profile.warnings;
  for (const auto& notice : profile.notices) messages.push_back(notice.message);
  return fmt::format(R"({{"version":{},"command":{},"processes":{},"gpus":{},"engines":{},"messages":{}}})",
                     json_string(version()),
                     json_list(profile.processes.empty() ? std::vector<std::string>{}
                                                         : profile.processes.front().run.command),
                     profile.processes.size(), json_list(gpus), json_list(engines), json_list(messages));
}

std::string metrics(const MetricBook& book) {
  Table table{.columns = {{"name"}, {"unit"}, {"description"}, {"pipeline"}}};
  for (size_t metric = 0; metric < book.metrics().size(); ++metric) {
    const auto& info = book.info(metric);
    table.rows.push_back(
        {info.name, info.unit, info.description, is_pipeline(info.name) ? pipeline_name(info.name) : ""});
  }
  return json_table(table);
}

std::string reasons(const Table& table) {
  std::set<std::string_view> seen;
  for (const auto& row : table.rows) {
    for (const auto& cell : row) {
      if (cell.missing != nullptr) seen.insert(cell.missing);
    }
  }
  std::vector<std::string> members;
  members.reserve(seen.size());
  for (const auto reason : seen)
    members.push_back(json_string(reason) + ":" + json_string(explain_reason(reason)));
  return fmt::format("{{{}}}", fmt::join(members, ","));
}

// Each line has the index of its row in place of the row's names.
std::string lines(const Profile& profile, const Rows& rows) {
  std::map<const Row*, uint64_t> indices;
  for (const auto* row : rows) indices.emplace(row, indices.size());
  auto ranked = ranked_lines(profile, 0);
  std::erase_if(ranked, [&](const RankedLine& line) { return !indices.contains(line.row); });
  ranked.resize(std::min(ranked.size(), kMostLines));
  auto table = line_figures(ranked);
  table.columns.push_back({"row", "", Unit::Count});
  for (size_t i = 0; i < ranked.size(); ++i) table.rows[i].emplace_back(indices[ranked[i].row]);
  return json_table(table);
}

std::string page_data(const Profile& profile, const Rows& rows) {
  std::vector<std::string> names, groups;
  for (const auto* row : rows) {
    names.push_back(row->name ? row->name->demangled : "");
    groups.push_back(describe_group(*row, profile.grouping, {}));
  }
  const auto table = row_table(profile, rows, Detail::Data);
  // The labels are the table's first columns.
  std::vector<std::string> labels = label_columns(profile);
  for (size_t i = 0; i < labels.size(); ++i) labels[i] = table.columns[i].key;
  return fmt::format(
      R"({{"about":{},"overlapping":{},"metrics":{},"reasons":{},"labels":{},"names":{},"groups":{},"rows":{},"lines":{}}})",
      about(profile), profile.grouping.range, metrics(profile.book), reasons(table), json_list(labels),
      json_list(shorten_names(names, kNameWidth)), json_list(groups), json_table(table),
      lines(profile, rows));
}

// With no `<` in it, JSON cannot end its script element.
void write_inert(std::ostream& out, std::string_view json) {
  for (size_t angle = 0; (angle = json.find('<')) != std::string_view::npos; json.remove_prefix(angle + 1)) {
    out << json.substr(0, angle) << "\\u003c";
  }
  out << json;
}

}  // namespace

void write_html(std::ostream& out, const Profile& profile, const Rows& rows) {
  auto page = page_html();
  const auto write_up_to = [&](std::string_view marker) {
    const size_t at = page.find(marker);
    out << page.substr(0, at);
    page.remove_prefix(at + marker.size());
  };
  write_up_to("/*STYLE*/");
  out << page_css();
  write_up_to("/*DATA*/");
  write_inert(out, page_data(profile, rows));
  write_up_to("/*SCRIPT*/");
  out << page_elements_js() << page_axes_js() << page_scatter_js() << page_sweep_js() << page_table_js()
      << page_details_js() << page_main_js() << page;
}

}  // namespace warptally::report
