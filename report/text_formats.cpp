#include "report/text_formats.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ostream>
#include <set>

#include "core/text.h"
#include "report/reasons.h"
#include "report/short_names.h"

namespace warptally::report {
namespace {

constexpr size_t kGap = 2;
constexpr std::string_view kIndent = "          ";
constexpr size_t kNarrowestName = 30;
constexpr size_t kMarkdownName = 100;

struct ShownColumn {
  Unit unit;
  bool below;
  std::vector<std::string> cells;  // the title first

  bool left() const { return unit == Unit::Text || unit == Unit::KernelName; }
  size_t width() const {
    size_t widest = 0;
    for (const auto& cell : cells) widest = std::max(widest, text_width(cell));
    return widest;
  }
  void shorten_to(size_t most) {
    const auto names = shorten_names(std::span(cells).subspan(1), most);
    std::ranges::copy(names, cells.begin() + 1);
  }
};

// The cells as people read them, and the footnotes that they call for.
class Shown {
 public:
  explicit Shown(const Table& table) {
    for (size_t i = 0; i < table.columns.size(); ++i) {
      if (!table.columns[i].title.empty()) add_column(table, i);
    }
  }

  std::vector<std::string> footnotes() const {
    std::vector<std::string> notes;
    if (marks_.contains(Cell::Estimate))
      notes.emplace_back("~ scaled from the sampled launches to all of them.");
    if (marks_.contains(Cell::AtLeast))
      notes.emplace_back("> at least: some launches have no figure and are left out.");
    for (size_t i = 0; i < unknowns_.size(); ++i) {
      const auto& [reason, titles, numbered] = unknowns_[i];
      notes.push_back(
          fmt::format("{} {}: {}", dash(i, numbered), fmt::join(titles, ", "), explain_reason(reason)));
    }
    return notes;
  }

  std::vector<ShownColumn> columns;

 private:
  struct Unknown {
    std::string_view reason;
    std::vector<std::string> titles;
    bool numbered = false;
  };

  static std::string dash(size_t unknown, bool numbered) {
    return numbered ? fmt::format("-[{}]", static_cast<char>('a' + unknown % 26)) : "-";
  }

  void add_column(const Table& table, size_t index) {
    const auto& column = table.columns[index];
    std::map<std::string_view, std::string> dashes;
    for (const auto& row : table.rows) {
      if (row[index].missing != nullptr) dashes[row[index].missing];
    }
    for (auto& [reason, text] : dashes) text = add_unknown(reason, column.title, dashes.size() > 1);

    auto& cells =
        columns.emplace_back(ShownColumn{column.unit, column.below, {printable(column.title)}}).cells;
    for (const auto& row : table.rows) {
      const auto& cell = row[index];
      cells.push_back(cell.missing != nullptr ? dashes[cell.missing] : known_text(cell, column.unit));
    }
  }

  // A dash needs a letter only where its column has several reasons.
  std::string add_unknown(std::string_view reason, const std::string& title, bool numbered) {
    auto found = std::ranges::find(unknowns_, reason, &Unknown::reason);
    if (found == unknowns_.end()) found = unknowns_.insert(found, {reason});
    found->titles.push_back(title);
    found->numbered = found->numbered || numbered;
    return dash(found - unknowns_.begin(), numbered);
  }

  std::string known_text(const Cell& cell, Unit unit) {
    if (!cell.number) return printable(cell.text);
    marks_.insert(cell.mark);
    return (cell.mark == Cell::Estimate  ? "~"
            : cell.mark == Cell::AtLeast ? ">"
                                         : "") +
           format_number(*cell.number, unit);
  }

  std::vector<Unknown> unknowns_;
  std::set<Cell::Mark> marks_;
};

void fit_names(std::vector<ShownColumn>& columns, size_t width) {
  size_t used = 0, names = 0;
  for (const auto& column : columns) {
    if (column.below) continue;
    used += kGap + (column.unit == Unit::KernelName ? 0 : column.width());
    names += column.unit == Unit::KernelName ? 1 : 0;
  }
  const size_t left = width + kGap - std::min(used, width + kGap);
  for (auto& column : columns) {
    if (column.unit == Unit::KernelName) column.shorten_to(std::max(left / names, kNarrowestName));
  }
}

// A footnote's own `code` stays code; the rest may hold users' text.
std::string markdown_note(std::string_view note) {
  std::string text = markdown_text(note);
  for (size_t open = 0; (open = text.find("\\`", open)) != std::string::npos;) {
    const size_t close = text.find("\\`", open + 2);
    if (close == std::string::npos) break;
    std::string code = text.substr(open + 2, close - open - 2);
    std::erase(code, '\\');
    text.replace(open, close + 2 - open, "`" + code + "`");
    open += code.size() + 2;
  }
  return text;
}

}  // namespace

void write_wrapped(std::ostream& out, std::string_view text, size_t width, size_t indent) {
  size_t column = 0;
  for (const auto& word : split(printable(text), " ")) {
    const size_t size = text_width(word);
    if (column > indent && column + 1 + size > width) {
      out << '\n' << std::string(column = indent, ' ');
    } else if (column != 0) {
      out << ' ';
      ++column;
    }
    out << word;
    column += size;
  }
  out << '\n';
}

void write_terminal(std::ostream& out, const Table& table, size_t width) {
  Shown shown(table);
  fit_names(shown.columns, width);
  std::vector<std::string> lines(1 + table.rows.size());
  for (const auto& column : shown.columns) {
    if (column.below) continue;
    const size_t column_width = column.width();
    for (size_t i = 0; i < lines.size(); ++i) {
      const std::string padding(column_width - text_width(column.cells[i]), ' ');
      lines[i] +=
          (column.left() ? column.cells[i] + padding : padding + column.cells[i]) + std::string(kGap, ' ');
    }
  }
  if (!table.title.empty()) write_wrapped(out, table.title, width);
  for (size_t i = 0; i < lines.size(); ++i) {
    out << lines[i].substr(0, lines[i].find_last_not_of(' ') + 1) << '\n';
    for (const auto& column : shown.columns) {
      if (!column.below || i == 0 || column.cells[i].empty()) continue;
      out << kIndent << elide(column.cells[i], std::max(width, kNarrowestName) - kIndent.size()) << '\n';
    }
  }
  for (const auto& note : shown.footnotes()) write_wrapped(out, note, width);
  for (const auto& note : table.notes) write_wrapped(out, note, width);
}

std::string markdown_text(std::string_view text) {
  constexpr std::string_view kSpecial = "\\`*_[]<>|&~#!$@:";
  std::string escaped;
  for (const char c : printable(text)) {
    const bool leads_a_list = escaped.empty() && text.size() > 1 && (c == '-' || c == '+');
    if (leads_a_list || kSpecial.find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

void write_markdown(std::ostream& out, const Table& table) {
  Shown shown(table);
  std::vector<std::string> lines(1 + table.rows.size(), "|");
  std::string rule = "|";
  for (auto& column : shown.columns) {
    if (column.unit == Unit::KernelName) column.shorten_to(kMarkdownName);
    rule += column.left() ? "---|" : "--:|";
    for (size_t i = 0; i < lines.size(); ++i) lines[i] += " " + markdown_text(column.cells[i]) + " |";
  }
  lines.insert(lines.begin() + 1, rule);
  if (!table.title.empty()) out << "**" << markdown_text(table.title) << "**\n\n";
  for (const auto& line : lines) out << line << '\n';
  for (const auto& note : shown.footnotes()) out << '\n' << markdown_note(note) << '\n';
  for (const auto& note : table.notes) out << '\n' << markdown_note(note) << '\n';
}

}  // namespace warptally::report
