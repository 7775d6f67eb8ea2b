#pragma once

// What a program that runs on the fake GPU knows of it.

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "collectors/instrument/slot.h"

namespace fake {

// What cuModuleLoadData and cuLibraryLoadData take. The module has a kernel of every name, and those that the
// cubin holds also have real instructions and lines.
struct Image {
  static constexpr std::string_view kMagic = "FAKE";
  char magic[4] = {'F', 'A', 'K', 'E'};
  std::string_view cubin;
};

struct Traffic {
  uint64_t bytes = 0;
  uint64_t sectors = 0;
};

enum class Trace { Right, Zero, Reversed, Dropped, Stuck, Slow, Blank };

// A kernel's one parameter: what this launch does.
struct Work {
  std::array<Traffic, warptally::instrument::kOps> traffic{};
  uint32_t width = 4;           // of each thread's access
  int64_t stride = 0;           // between lanes, where bytes are wasted
  uint64_t conflicts = 0;       // of one load from shared memory in each block
  std::array<char, 32> busy{};  // counters with this in their name are at 90% of their peak, and others at 1%
  uint32_t lanes = 32;          // that run each instruction, where some counter is busy
  uint64_t duration_ns = 2000;
  uint64_t early_ns = 0;  // it starts this long before the kernel that it follows ends, and waits
  std::atomic<uint64_t>* runs = nullptr;  // counts the times that it took effect
  std::atomic<bool>* sets = nullptr;
  std::atomic<bool>* waits_for = nullptr;
  bool faults = false;
  Trace trace = Trace::Right;
};

// Calls are the tool's unless the program claims them. Only the tool's are logged and made to fail.
void claim_next_call();

// Stands for a call of the CUDA runtime, around the driver calls that it makes.
class RuntimeCall {
 public:
  RuntimeCall(uint32_t id, const char* name);
  ~RuntimeCall();
  RuntimeCall(const RuntimeCall&) = delete;
  RuntimeCall& operator=(const RuntimeCall&) = delete;

 private:
  void announce(bool entering);

  uint32_t id_;
  const char* name_;
  uint64_t scratch_ = 0;
};

}  // namespace fake
