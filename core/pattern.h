#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace warptally {

// Part of a name, `exact:NAME` or `regex:EXPR`. Matching takes time linear in the name.
class Pattern {
 public:
  static constexpr size_t kLongestRegex = 16384;

  explicit Pattern(std::string text);  // throws UsageError

  bool matches(std::string_view name) const;
  const std::string& text() const { return text_; }
  std::string_view body() const { return std::string_view(text_).substr(prefix_); }
  bool exact() const { return prefix_ != 0 && !regex_; }

 private:
  std::string text_;
  size_t prefix_ = 0;
  std::shared_ptr<const re2::RE2> regex_;
};

bool any_matches(std::span<const Pattern> patterns, std::string_view name);

}  // namespace warptally
