#include "collectors/polling_scan.h"

#include <cstring>

#include "collectors/lines/byte_reader.h"
#include "collectors/lines/cubin.h"

namespace warptally {
namespace {

// NVIDIA does not publish the encoding. These fields come from comparing nvcc's output for small kernels,
// and the tests repeat that for each architecture. A misreading costs a measurement or a guard, never a
// number.
class Instruction {
 public:
  static constexpr int64_t kBytes = 16;

  Instruction(std::string_view code, int64_t offset) { std::memcpy(words_, code.data() + offset, kBytes); }

  bool stores() const { return opcode() == kStore || opcode() == kStoreGlobal; }

  // Compare-and-swap is left out: its loops are nearly always a kernel's own locks and updates.
  bool sees_other_kernels(uint32_t architecture) const {
    if (opcode() == kAtomic || opcode() == kAtomicGlobal) return true;
    if (opcode() != kLoad && opcode() != kLoadGlobal) return false;
    const uint64_t order = words_[1] >> 13 & 0xf;
    return order == 0b1010 || order == (architecture < 80 ? 0b1011 : 0b0111);  // device or system scope
  }

  // In bytes from the next instruction. 0 for anything but a branch.
  int64_t jump(uint32_t architecture) const {
    if (opcode() != kBranch) return 0;
    const int64_t upper = static_cast<int64_t>(words_[0]) >> 34;
    return 4 * (architecture < 90 ? upper : upper * 256 + static_cast<int64_t>(words_[0] >> 16 & 0xff));
  }

 private:
  enum Opcode {
    kBranch = 0x147,
    kLoad = 0x180,
    kLoadGlobal = 0x181,
    kStore = 0x185,
    kStoreGlobal = 0x186,
    kAtomic = 0x18a,
    kAtomicGlobal = 0x1a8
  };

  uint64_t opcode() const { return words_[0] & 0x1ff; }

  uint64_t words_[2]{};
};

bool polls(std::string_view code, uint32_t architecture) {
  constexpr int64_t kLongestLoop = 96 * Instruction::kBytes;
  int64_t last_poll = -1;
  int64_t last_store = -1;
  for (int64_t offset = 0; offset + Instruction::kBytes <= std::ssize(code); offset += Instruction::kBytes) {
    const Instruction instruction(code, offset);
    if (instruction.sees_other_kernels(architecture)) last_poll = offset;
    if (instruction.stores()) last_store = offset;
    if (last_poll <= last_store) continue;
    const int64_t jump = instruction.jump(architecture);
    const int64_t target = offset + Instruction::kBytes + jump;
    if (jump >= -kLongestLoop && target <= last_poll && target > last_store) return true;
  }
  return false;
}

}  // namespace

std::vector<std::string_view> polling_kernels(std::string_view cubin) try {
  const lines::Cubin parsed(cubin);
  std::vector<std::string_view> symbols;
  for (const auto& function : parsed.functions) {
    if (function.is_kernel && polls(function.code, parsed.architecture)) symbols.push_back(function.symbol);
  }
  return symbols;
} catch (const lines::DamagedCubin&) {
  return {};
}

}  // namespace warptally
