#include "core/metrics/catalogue.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/metrics/formula.h"
#include "core/support/embedded.h"
#include "core/support/text.h"

WARPTALLY_EMBEDDED(catalogue_table)

namespace warptally {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
  const auto piece = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(piece.size() + 1, text.size()));
  return piece;
}

std::vector<CatalogueEntry> read_table() {
  std::vector<CatalogueEntry> entries;
  std::string_view table = catalogue_table();
  take_until(table, '\n');
  while (!table.empty()) {
    auto row = take_until(table, '\n');
    const auto cell = [&row] { return take_until(row, '\t'); };
    entries.push_back({cell(), cell(), cell(), cell(), cell() == "yes", cell(), cell(), cell(), cell()});
  }
  return entries;
}

std::span<const CatalogueEntry> whole_table() {
  static const auto* const entries = new std::vector(read_table());  // callbacks outlive static objects
  return *entries;
}

const CatalogueEntry* find_exactly(std::string_view name) {
  const auto found = std::ranges::find(catalogue(), name, &CatalogueEntry::name);
  return found == catalogue().end() ? nullptr : &*found;
}

// Whole words between underscores: as the manuals spelt them, and as nvprof did.
constexpr std::pair<std::string_view, std::string_view> kRespellings[] = {
    {"_ld_", "_load_"},
    {"_st_", "_store_"},
    {"_tex_cache_", "_tex0_cache_"},
    {"_requests_", "_sector_queries_"},
    {"_misses_", "_sector_misses_"},
};

}  // namespace

std::span<const CatalogueEntry> catalogue() {
  return whole_table().first(whole_table().size() - line_catalogue().size() - sample_catalogue().size());
}

std::span<const CatalogueEntry> line_catalogue() {
  static const std::span entries(std::ranges::find(whole_table(), "line", &CatalogueEntry::kind),
                                 whole_table().end() - std::ssize(sample_catalogue()));
  return entries;
}

std::span<const CatalogueEntry> sample_catalogue() {
  static const std::span entries(std::ranges::find(whole_table(), "samples", &CatalogueEntry::source),
                                 whole_table().end());
  return entries;
}

std::span<const CatalogueEntry> line_counters() {
  return line_catalogue().first(std::ranges::count_if(line_catalogue(), &CatalogueEntry::is_counter));
}

Value line_value(std::string_view name, std::span<const double> counters) {
  static const auto* const formulas = [] {
    std::vector<std::string> names;
    for (const auto& entry : line_counters()) names.emplace_back(entry.name);
    auto* all = new std::map<std::string_view, Formula>;
    for (const auto& entry : line_catalogue())
      all->emplace(entry.name, Formula::parse(entry.is_counter() ? entry.name : entry.formulas).over(names));
    return all;
  }();
  // Older records lack the later counters, which no formula uses.
  for (const auto& absent : line_counters().subspan(counters.size())) {
    if (absent.name == name) return unknown(why::not_recorded);
  }
  return formulas->at(name).evaluate_numbers(counters);
}

const CatalogueEntry* find_entry(std::string_view name) {
  if (const auto* entry = find_exactly(name)) return entry;
  std::vector<std::string> spellings{"_" + std::string(name) + "_", "_l1_" + std::string(name) + "_"};
  for (const auto& [old_word, word] : kRespellings) {
    for (size_t i = 0, known = spellings.size(); i < known; ++i) {
      if (const size_t at = spellings[i].find(old_word); at != std::string::npos) {
        spellings.push_back(std::string(spellings[i]).replace(at, old_word.size(), word));
      }
    }
  }
  for (const std::string_view spelling : spellings) {
    if (const auto* entry = find_exactly(spelling.substr(1, spelling.size() - 2))) return entry;
  }
  return nullptr;
}

std::vector<const CatalogueEntry*> set_members(std::string_view set) {
  std::vector<const CatalogueEntry*> members;
  for (const auto& entry : catalogue()) {
    if (std::ranges::count(split(entry.sets, ","), set) != 0) members.push_back(&entry);
  }
  return members;
}

std::vector<std::string> set_names() {
  std::vector<std::string> names;
  for (const auto& entry : catalogue()) {
    for (const auto& set : split(entry.sets, ",")) add_once(names, set);
  }
  return names;
}

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

bool is_link_counter(std::string_view name) {
  return name.starts_with("pcie__") || name.starts_with("nvlrx__") || name.starts_with("nvltx__") ||
         name.starts_with("ctc__");
}

}  // namespace warptally
