#pragma once

#include <functional>

#include "report/model/profile.h"

namespace warptally::report {

// What a kernel's PC samples say. Kinds and reasons are matched by how they start.
class SampledKernel {
 public:
  using Measure = std::function<double(const LineKey&, const HotLine&)>;

  explicit SampledKernel(const HotLines* lines);

  const HotLines& lines() const { return lines_; }
  // Whether enough samples show the kinds of its instructions, or what its warps wait for.
  bool has_mix() const;
  bool has_waits() const { return cycles_ > 0; }

  // Shares of its instructions.
  double instructions(std::string_view kind) const;
  double instructions(const HotLine& line, std::string_view kind = {}) const;
  // Shares of its warps' time.
  double time(const HotLine& line) const { return has_waits() ? line.cycles() / cycles_ : 0; }
  double waits(std::string_view reason, std::string_view kind = {}) const;
  double waits(const HotLine& line, std::string_view reason, std::string_view kind = {}) const;
  double issuing() const;

  double sum(const Measure& measure) const;
  // Null if it is 0 for all.
  const LineKey* most(const Measure& measure) const;

 private:
  const HotLines& lines_;
  double instructions_ = 0, cycles_ = 0;
};

}  // namespace warptally::report
