#include "collectors/cubin/instruction_kind.h"

#include <array>

namespace warptally::binary {
namespace {

using I = Instruction;

// Null for anything but a plain load or store.
const char* access_of(const Instruction& next) {
  switch (next.opcode()) {
    case I::kLoadGlobal:
      return "global_load";
    case I::kStoreGlobal:
      return "global_store";
    case I::kLoad:
      return "generic_load";
    case I::kStore:
      return "generic_store";
    case I::kLoadShared:
      return "shared_load";
    case I::kStoreShared:
      return "shared_store";
    case I::kLoadLocal:
      return "local_load";
    case I::kStoreLocal:
      return "local_store";
    default:
      return nullptr;
  }
}

}  // namespace

std::string kind_of(const Instruction& next) {
  constexpr std::array kBytes{"_1", "_1", "_2", "_2", "_4", "_8", "_16", "_16"};
  if (const char* access = access_of(next)) return std::string(access) + kBytes[next.bits(73, 3)];
  if (next.is(I::kAtomicShared, I::kSwapShared)) return "shared_atomic";
  if (next.is_atomic() || next.is(I::kReduce, I::kReduceFloat)) return "atomic";
  if (next.is(I::kAsyncCopy)) return "async_copy";
  if (next.is(I::kLoadMatrix)) return "matrix_load";
  if ((next.traits() & kTextureLoads) != 0) return "texture";
  if (next.is(I::kLoadConstant, 0x0b9U, 0x1acU)) return "constant_load";
  if (next.uses_fp64()) return "fp64";
  if (next.is(0x008U, 0x009U, I::kCompareFloat, 0x020U, 0x021U, 0x023U)) return "fp32";
  // From Blackwell on, 0x35 adds integers.
  if (next.is(0x030U, 0x031U, 0x032U) || (next.is(0x035U) && next.architecture() < 100)) return "fp16";
  if (next.is(0x037U, 0x03cU, 0x03fU, 0x1f0U)) return "tensor";
  if (next.is(0x108U)) return "special_function";
  if (next.is(0x03eU, 0x045U, 0x104U, 0x105U, 0x106U, 0x107U, 0x110U, 0x111U, 0x112U)) return "conversion";
  if (next.is(0x007U, I::kCompare, 0x010U, 0x011U, I::kLogic, 0x013U, 0x016U, 0x017U, 0x019U, I::kMultiplyAdd,
              0x025U, 0x027U, 0x035U, 0x036U, 0x048U))
    return "integer";
  if (next.is(0x189U)) return "shuffle";
  if (next.is(I::kBlockBarrier)) return "barrier";
  return next.opcode() >= 0x141 && next.opcode() < 0x160 ? "control" : "other";
}

}  // namespace warptally::binary
