#pragma once

#include <atomic>
#include <cstdint>

#include "core/records/caveats.h"

namespace warptally {

// Whether the machine has more CUDA processes than GPUs. Others come and go, so it is asked again and again.
class GpuSharing {
 public:
  // `shared_gpu` or none, as of the last look.
  Caveats caveat() const { return caveat_; }
  void look();
  // Spends at most 2% of the time on looking.
  void look_if_due();

 private:
  std::atomic<Caveats> caveat_ = 0;
  std::atomic<uint64_t> due_ns_ = 0;
};

}  // namespace warptally
