#pragma once

#include "collectors/cubin/line_table.h"

namespace warptally {

// A copy of a cubin, to tell what its sampled instructions are and where they came from.
class SampledCode {
 public:
  using Samples = std::map<uint64_t, uint64_t>;  // by bytes from the function's start

  // Throws DamagedCubin.
  explicit SampledCode(std::string_view cubin) : bytes_(cubin) {}
  SampledCode(const SampledCode&) = delete;

  // The compiler puts helpers behind a function, as for pow() and division, and gives them no lines. A
  // helper's instruction gets the line of that call of it which has most of `samples`.
  std::optional<SourcePlace> place(std::string_view symbol, uint64_t offset, const Samples& samples) const;
  bool uses_fp64(std::string_view symbol, uint64_t offset) const;

 private:
  const binary::CubinFunction* function_named(std::string_view symbol) const;
  std::optional<uint64_t> helper_at(const binary::CubinFunction& function, uint64_t offset) const;

  const std::string bytes_;
  const binary::Cubin parts_{bytes_};
  const LineTable lines_{bytes_};
};

}  // namespace warptally
