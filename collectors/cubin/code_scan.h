#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <string_view>
#include <vector>

#include "core/selection/kernel.h"

namespace warptally {

// What a kernel's machine code holds, with that of the functions that it calls.
struct ScannedKernel {
  std::string_view symbol;
  Traits traits = 0;
  uint32_t accesses = 0;  // instructions that can reach global memory
  Code code = 0;
};

// A step of the hash behind a Code. Records hold those, so it must stay as it is.
inline uint64_t mixed(uint64_t hash, uint64_t word) {
  return (std::rotl(hash, 29) ^ word) * 0x9e3779b97f4a7c15;
}
inline Code code_from(uint64_t hash) { return std::max<Code>(mixed(hash, hash >> 32) >> 32, 1); }

// None where the bytes are no cubin that we can read.
std::vector<ScannedKernel> scan_kernels(std::string_view cubin);

inline Traits traits_of_any(std::span<const ScannedKernel> kernels) {
  Traits all = 0;
  for (const ScannedKernel& each : kernels) all |= each.traits;
  return all;
}

}  // namespace warptally
