#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/cubin/line_program.h"
#include "core/records/model.h"

namespace warptally {

// A line, and then those of the calls by which it was inlined.
using SourceChain = std::vector<SourcePlace>;

// Says which source line an instruction of a cubin came from.
class LineTable {
 public:
  // Keeps no pointer into the cubin. The table is empty if the cubin is damaged or has no line information.
  explicit LineTable(std::span<const char> cubin);

  // `offset` counts bytes from the function's start. Inlined code gets the innermost line that is the user's:
  // a call of __ldg() or atomicAdd(), and not their lines in CUDA's headers.
  std::optional<SourcePlace> find(std::string_view function_symbol, uint64_t offset) const;
  // That line and its callers, without those of libraries. Empty where there is none.
  SourceChain chain(std::string_view function_symbol, uint64_t offset) const;

 private:
  struct Function {
    binary::CodeAddress start;
    uint64_t size;
  };
  struct Span {
    binary::CodeAddress start;
    uint64_t end;
    size_t row;
  };

  std::map<std::string, Function, std::less<>> functions_;
  std::vector<std::string> files_;
  std::vector<bool> is_library_;       // for each file
  std::vector<binary::LineRow> rows_;  // of all sequences, with callers counted from the first
  std::vector<Span> spans_;            // sorted by start
};

}  // namespace warptally
