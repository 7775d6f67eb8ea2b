#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/metrics/plan.h"

namespace warptally {

// Arithmetic over names and numbers: + - * /, parentheses, min(a, b), max(a, b), abs(x), floor(x), ceil(x),
// and accessed(x), which is x but unknown for `no_accesses` where x is 0.
class Formula {
 public:
  struct Limits {
    size_t characters;
    size_t nesting;
  };
  // For a user's formula, both as typed and written out in counters.
  static constexpr Limits kUserLimits{8192, 32};
  // For any formula. The margin covers chips whose counters have longer names.
  static constexpr Limits kLimits{32768, 64};

  // Throws UsageError with the column. Columns count from `first_column`.
  static Formula parse(std::string_view text, Limits limits = kLimits, size_t first_column = 1);
  static bool is_name(std::string_view text);

  // Each name once, in order of first use.
  const std::vector<std::string>& names() const { return names_; }
  // From one value for each of names(). An unknown operand passes on its reason; x / 0 is unknown.
  Value evaluate(std::span<const Value> operands) const noexcept;
  // The same, where an operand that is not finite is unknown.
  Value evaluate_numbers(std::span<const double> operands) const noexcept;

  const std::string& text() const { return text_; }
  bool has_number(double number) const;
  // The same formula, taking its operands in the order of `names`, which must hold all of names().
  Formula over(std::span<const std::string> names) const;
  // The text, with each name replaced by another formula's. Stops early once it is longer than `most`.
  std::string substituted(const std::function<const std::string&(const std::string&)>& replacement,
                          size_t most) const;

 private:
  enum class Op : uint8_t {
    Number,
    Name,
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    Negate,
    Abs,
    Floor,
    Ceil,
    Accessed
  };
  struct Step {
    Op op = Op::Number;
    double number = 0;
    size_t operand = 0;  // a name's index in names_
    size_t offset = 0;   // a name's place in text_
  };
  class Parser;

  template <class Operand>
  Value run(std::span<const Operand> operands) const noexcept;

  std::string text_;
  std::vector<std::string> names_;
  std::vector<Step> steps_;  // in postfix order
};

}  // namespace warptally
