#include "report/diagnosis/source_text.h"

#include <algorithm>
#include <cctype>

namespace warptally::report {
namespace {

constexpr std::string_view kPrecise[] = {"pow",   "exp",  "exp10", "expm1", "log",    "log2", "log10",
                                         "log1p", "sin",  "cos",   "tan",   "sincos", "tanh", "sinh",
                                         "cosh",  "atan", "atan2", "erf",   "sqrt",   "cbrt", "fmod"};

std::string_view without_comment(std::string_view text) {
  return text.substr(0, std::min(text.find(" // "), text.find(" # ")));
}

std::string_view name_before(std::string_view text, size_t end) {
  size_t start = end;
  while (start != 0 &&
         (std::isalnum(static_cast<unsigned char>(text[start - 1])) != 0 || text[start - 1] == '_'))
    --start;
  return text.substr(start, end - start);
}

// From an opening bracket to the end of what it holds, or of its first argument.
std::string bracketed(std::string_view text) {
  std::string inside;
  int depth = 0;
  for (const char c : text) {
    if (c == '[' || c == '(') ++depth;
    if (c == ']' || c == ')' ? --depth == 0 : c == ',' && depth == 1) break;
    if (c != ' ') inside += c;
  }
  return inside;
}

}  // namespace

std::set<std::string> elements_in(std::string_view text) {
  text = without_comment(text);
  std::set<std::string> elements;
  for (size_t at = 0; (at = text.find_first_of("[(", at)) != std::string_view::npos; ++at) {
    const std::string_view name = name_before(text, at);
    if (text[at] == '[' ? !name.empty() : name == "load" || name == "store")
      elements.insert(std::string(name) + bracketed(text.substr(at)));
  }
  return elements;
}

std::string_view precise_function_in(std::string_view text) {
  text = without_comment(text);
  for (size_t at = 0; (at = text.find('(', at)) != std::string_view::npos; ++at) {
    const std::string_view name = name_before(text, at);
    const auto is_it = [&](std::string_view each) {
      return name == each || (name.ends_with('f') && name.substr(0, name.size() - 1) == each);
    };
    if (std::ranges::any_of(kPrecise, is_it)) return name;
  }
  return {};
}

bool divides(std::string_view text) {
  return without_comment(text).find_first_of("/%") != std::string_view::npos;
}

}  // namespace warptally::report
