#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/metrics/plan.h"

namespace warptally {

// Arithmetic over names and numbers.
class Formula {
 public:
  static Formula parse(std::string_view text);  // throws UsageError with the column

  // Each name once, in order of first use.
  const std::vector<std::string>& names() const { return names_; }
  // From one value for each of names(). An unknown operand passes on its reason; x / 0 is unknown.
  Value evaluate(std::span<const Value> operands) const;

 private:
  std::vector<std::string> names_;
};

}  // namespace warptally
