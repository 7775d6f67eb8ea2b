#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/metrics/formula.h"

namespace warptally {

// A user's formula.
struct Definition {
  std::string name;
  Formula formula;
  std::string origin;  // where it was typed, for messages: "--define x" or "FILE:LINE"
};

// The user's formulas, in the order given. Adding one throws UsageError if it is broken.
class Definitions {
 public:
  static constexpr size_t kMost = 1000;
  static constexpr size_t kLargestFile = 1 << 20;

  // `text` is NAME=EXPR, the value of `flag`. Returns the name.
  std::string add_typed(std::string_view text, std::string_view flag);
  void add_file(const std::string& path);

  const std::vector<Definition>& all() const { return all_; }
  const Definition* find(std::string_view name) const;

 private:
  std::string add(std::string_view text, const std::string& origin);

  std::vector<Definition> all_;
};

}  // namespace warptally
