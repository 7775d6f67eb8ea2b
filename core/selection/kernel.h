#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "core/selection/kernel_name.h"

namespace warptally {

struct Shape {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};

  auto operator<=>(const Shape&) const = default;  // NOLINT(modernize-use-nullptr)
  uint64_t blocks() const { return uint64_t{grid[0]} * grid[1] * grid[2]; }
  uint64_t threads() const { return blocks() * block[0] * block[1] * block[2]; }
  uint64_t hash(uint64_t seed) const {
    for (size_t axis = 0; axis < 3; ++axis)
      seed = (seed ^ grid[axis] ^ uint64_t{block[axis]} << 32) * 0x9e3779b97f4a7c15;
    return seed;
  }
};

// What a kernel's machine code holds.
using Traits = uint32_t;
inline constexpr Traits kMayWait = 1;      // a loop that may go on until someone else writes
inline constexpr Traits kGridBarrier = 2;  // the wait of grid.sync(), which kMayWait leaves out
inline constexpr Traits kTmaLoads = 4;
inline constexpr Traits kTmaStores = 8;
inline constexpr Traits kTextureLoads = 16;  // or from surfaces
inline constexpr Traits kSurfaceStores = 32;
inline constexpr Traits kLaunchesKernels = 64;
inline constexpr Traits kAwaitsPredecessor = 128;  // it can start before the kernel that it follows has ended
inline constexpr Traits kAtomics = 256;            // on global memory
inline constexpr Traits kPrints = 512;
inline constexpr Traits kUnread = 1024;           // we have not read the code, so it may hold any of these
inline constexpr Traits kEarly = 2048;            // it is unread because it was loaded before we watched
inline constexpr Traits kNarrowAccesses = 4096;   // of one or two bytes, to global memory
inline constexpr Traits kGenericAccesses = 8192;  // by a pointer that may lead to any kind of memory
inline constexpr Traits kPrivateMemory = 16384;   // it uses shared or local memory
inline constexpr Traits kUsesHeap = 32768;        // by malloc() or free()
inline constexpr Traits kManagedData = 65536;     // its module has a __managed__ variable
inline constexpr Traits kDebugBuild = 131072;

// Where a kernel's own name shows that it belongs.
enum class Library {
  None,
  SelfContained,  // its kernels wait only for their own blocks
  Communication   // its kernels wait for other processes
};

// All that is decided once for each symbol and code. It lives as long as its collection.
struct Kernel {
  KernelName name;
  std::atomic<Code> code = 0;
  bool selected = false;     // by --kernel and --exclude
  bool never_waits = false;  // by the user's word
  Library library = Library::None;
  // Over all the code that was loaded under this symbol.
  std::atomic<Traits> traits = kUnread;
  std::atomic<uint32_t> accesses = 0;  // instructions that reach memory; 0 where the code is unknown

  bool has(Traits any) const { return (traits & any) != 0; }
};

}  // namespace warptally
