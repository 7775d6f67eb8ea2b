#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "core/kernel_name.h"

namespace warptally {

struct Shape {
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};

  bool operator==(const Shape&) const = default;
  uint64_t blocks() const { return uint64_t{grid[0]} * grid[1] * grid[2]; }
  uint64_t threads() const { return blocks() * block[0] * block[1] * block[2]; }
};

// Whether a kernel waits for work that the program starts later. Serialising such a kernel hangs the program.
enum class Waits { Unknown, No, Perhaps, Yes };

// All that is decided once for each symbol. It lives until the process ends.
struct Kernel {
  KernelName name;
  bool selected = false;       // by --kernel and --exclude
  bool named = false;          // --kernel asks for it
  bool communication = false;  // NCCL or NVSHMEM
  std::atomic<Waits> waits = Waits::Unknown;

  bool is_spared() const { return communication && !named; }
  bool may_wait() const { return communication || waits >= Waits::Perhaps; }
};

}  // namespace warptally
