#include "report/row_keys.h"

#include <fmt/format.h>

#include <set>

#include "core/error.h"
#include "core/text.h"

namespace warptally::report {
namespace {

using Builder = TableBuilder<const Row*>;

void add_group(Grouping& grouping, const std::string& word) {
  static const std::map<std::string, bool Grouping::*> groups = {
      {"kernel", &Grouping::kernel}, {"function", &Grouping::function}, {"shape", &Grouping::shape},
      {"range", &Grouping::range},   {"rank", &Grouping::rank},         {"label", &Grouping::labels},
      {"line", &Grouping::lines}};
  constexpr std::string_view kLabel = "label:";
  if (word.starts_with(kLabel) && word != kLabel) {
    grouping.labels = true;
    if (const auto key = word.substr(kLabel.size()); std::ranges::count(grouping.label_keys, key) == 0) {
      grouping.label_keys.push_back(key);
    }
  } else if (const auto found = groups.find(word); found != groups.end()) {
    grouping.*found->second = true;
  } else {
    throw UsageError(
        fmt::format("cannot group by '{}'. --by takes kernel, function, shape, range, rank, line, "
                    "label and label:KEY.",
                    word));
  }
}

void add_shape_columns(Builder& keys) {
  keys.add({"", "Grid Block"}, [](const Row* row) { return shape_text(*row); });
  for (const auto& [name, sizes] : {std::pair{"grid", &Shape::grid}, std::pair{"block", &Shape::block}}) {
    for (size_t axis = 0; axis < 3; ++axis) {
      keys.add({fmt::format("{}_{}", name, "xyz"[axis]), "", Unit::Count},
               [&, member = sizes](const Row* row) {
                 return row->shape ? Cell(((*row->shape).*member)[axis]) : Cell();
               });
    }
  }
}

bool has_key(const Table& table, const std::string& key) {
  return std::ranges::count(table.columns, key, &Column::key) != 0;
}

void insert_columns(Table& table, size_t position, Table columns) {
  const auto at = static_cast<std::ptrdiff_t>(position);
  table.columns.insert(table.columns.begin() + at, columns.columns.begin(), columns.columns.end());
  for (size_t i = 0; i < table.rows.size(); ++i) {
    auto& cells = columns.rows[i];
    table.rows[i].insert(table.rows[i].begin() + at, std::move_iterator(cells.begin()),
                         std::move_iterator(cells.end()));
  }
}

}  // namespace

Grouping parse_grouping(const std::vector<std::string>& lists) {
  Grouping grouping{.kernel = false};
  const auto words = split(fmt::to_string(fmt::join(lists, ",")), ",");
  if (words.empty()) return {.labels = true};
  for (const auto& word : words) add_group(grouping, word);
  grouping.kernel = grouping.kernel || grouping.function || grouping.shape;
  return grouping;
}

std::vector<std::string> label_columns(const Profile& profile) {
  if (!profile.grouping.label_keys.empty()) return profile.grouping.label_keys;
  std::set<std::string> keys;
  for (const auto& row : profile.rows) {
    for (const auto& [key, value] : row.labels) keys.insert(key);
  }
  std::erase_if(keys, [&](const std::string& key) {
    const auto first = label_of(profile.rows.front(), key);
    return profile.grouping.kernel &&
           std::ranges::all_of(profile.rows, [&](const Row& row) { return label_of(row, key) == first; });
  });
  return {keys.begin(), keys.end()};
}

std::string label_of(const Row& row, const std::string& key) {
  const auto found = row.labels.find(key);
  return found == row.labels.end() ? "" : found->second;
}

std::string shape_text(const Row& row) {
  if (!row.shape) return "other shapes";
  return fmt::format("{} {}", fmt::join(row.shape->grid, "x"), fmt::join(row.shape->block, "x"));
}

std::string describe_group(const Row& row, const Grouping& grouping, const std::vector<std::string>& labels) {
  std::vector<std::string> parts;
  parts.reserve(labels.size());
  for (const auto& key : labels) parts.push_back(key + "=" + label_of(row, key));
  if (grouping.rank) parts.push_back("rank " + row.rank);
  if (grouping.range) parts.push_back(row.range.empty() ? "no range" : "range " + row.range);
  if (grouping.shape) parts.push_back(shape_text(row));
  return fmt::to_string(fmt::join(parts, " "));
}

void add_key_columns(Table& table, const Rows& rows, const Grouping& grouping,
                     const std::vector<std::string>& labels) {
  Builder keys(rows);
  if (grouping.rank) keys.add({"rank", "Rank"}, [](const Row* row) { return row->rank; });
  if (grouping.range) {
    keys.add({"range", ""}, [](const Row* row) { return row->range; });
    keys.add({"", "Range"}, [](const Row* row) { return row->range.empty() ? "(none)" : row->range; });
  }
  if (grouping.shape) add_shape_columns(keys);
  if (grouping.kernel) {
    keys.add({"kernel", ""}, [](const Row* row) { return row->name->function; });
    Builder names(rows);
    names.add({"", "Kernel", Unit::KernelName}, [](const Row* row) { return row->name->demangled; });
    if (!grouping.function) {
      names.add({"demangled", ""}, [](const Row* row) { return row->name->demangled; });
      names.add({"mangled", ""}, [](const Row* row) { return row->name->mangled; });
    }
    insert_columns(table, table.columns.size(), std::move(names.table));
  }
  insert_columns(table, 0, std::move(keys.table));

  Builder parameters(rows);
  for (const auto& label : labels) {
    auto key = label;
    while (key == "missing" || has_key(table, key) || has_key(parameters.table, key)) key.insert(0, "label_");
    parameters.add({key, label}, [&](const Row* row) { return label_of(*row, label); });
  }
  insert_columns(table, 0, std::move(parameters.table));
}

}  // namespace warptally::report
