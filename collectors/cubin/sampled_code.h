#pragma once

#include "collectors/cubin/line_table.h"
#include "core/records/model.h"

namespace warptally {

// A copy of a cubin, to tell what its sampled instructions are and where they came from.
class SampledCode {
 public:
  // How often a warp was found at each instruction, by bytes from the function's start and then by CUPTI's
  // reason.
  using Samples = std::map<uint64_t, std::map<std::string, uint64_t>>;
  static constexpr std::string_view kIssuing = "selected";

  // Throws DamagedCubin.
  explicit SampledCode(std::string cubin) : bytes_(std::move(cubin)) {}
  SampledCode(const SampledCode&) = delete;

  // The compiler puts helpers behind a function, as for pow() and division, and gives them no lines. A
  // helper's instruction gets the lines of that call of it which has most of `samples`.
  SourceChain chain(std::string_view symbol, uint64_t offset, const Samples& samples = {}) const;
  // Without their kernel and interval. Each wait is booked to the instructions that caused it.
  std::vector<HotLineRecord> by_line(std::string_view symbol, const Samples& samples) const;

 private:
  const binary::CubinFunction* function_named(std::string_view symbol) const;
  std::optional<uint64_t> helper_at(const binary::CubinFunction& function, uint64_t offset) const;

  const std::string bytes_;
  const binary::Cubin parts_{bytes_};
  const LineTable lines_{bytes_};
};

}  // namespace warptally
