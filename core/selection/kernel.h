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
inline constexpr Traits kPolls = 1;        // a loop that may wait for someone else's write
inline constexpr Traits kPollsSystem = 2;  // the same, for one that may come from the host or another GPU
inline constexpr Traits kTmaLoads = 4;
inline constexpr Traits kTmaStores = 8;
inline constexpr Traits kTextureLoads = 16;  // or from surfaces
inline constexpr Traits kSurfaceStores = 32;
inline constexpr Traits kLaunchesKernels = 64;
inline constexpr Traits kAwaitsPredecessor = 128;  // it can start before the kernel that it follows has ended
inline constexpr Traits kAtomics = 256;            // on global memory
inline constexpr Traits kUnscanned = 512;  // it was loaded before we watched, and may hold any of these

// Whether a kernel that polls has finished an uncounted launch by itself, with nothing that could wake it.
enum class Trial { None, Finished, Unsafe };

// All that is decided once for each symbol. It lives as long as its collection.
struct Kernel {
  KernelName name;
  bool selected = false;        // by --kernel and --exclude
  bool named = false;           // --kernel asks for it
  bool communication = false;   // NCCL or NVSHMEM
  bool self_contained = false;  // a library's kernel that polls only for its own blocks
  bool of_framework = false;    // its name shows that it never waits for other work
  // Over all the code that was loaded under this symbol.
  std::atomic<Traits> traits = 0;
  std::atomic<uint32_t> accesses = 0;  // instructions that reach memory; 0 where the code is unknown
  std::atomic<Trial> trial = Trial::None;

  bool is_spared() const { return communication && !named; }
  bool has(Traits any) const { return (traits & any) != 0; }
  bool may_wait_unseen() const { return has(kUnscanned) && !self_contained && !of_framework; }
  bool may_wait() const { return communication || (has(kPolls) && !self_contained); }
};

}  // namespace warptally
