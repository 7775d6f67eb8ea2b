#pragma once

#include <memory>
#include <span>

#include "collectors/instrument/slot.h"
#include "collectors/lines/line_table.h"
#include "core/recording/events.h"

namespace warptally::instrument {

// Where the functions that a launch can run lay in device memory, and what source they came from.
struct CodeMap {
  struct Function {
    std::string symbol;
    uint64_t pc = 0;
    uint64_t size = 0;
  };
  std::vector<Function> functions;  // the kernel first
  std::shared_ptr<const LineTable> lines;
};

// Turns a slot, copied from the device, into a launch's results.
class SlotReader {
 public:
  // `inputs` are counter names, such as gld_sectors or gld_inst_32bit.
  explicit SlotReader(const std::vector<std::string>& inputs);

  bool needs_widths() const { return needs_widths_; }
  std::vector<double> inputs(Slot slot, const std::byte* bytes) const;

  // One entry for each source line and operation, the most wasteful first.
  static std::vector<LineTraffic> lines(Slot slot, const std::byte* bytes, const CodeMap& code);
  // Whether every access found a place in the table of instructions.
  static bool lines_are_whole(Slot slot, const std::byte* bytes);

 private:
  std::vector<size_t> places_;  // of each input, among a stripe's counts
  bool needs_widths_ = false;
};

}  // namespace warptally::instrument
