#pragma once

#include <atomic>

#include "collectors/driver/driver.h"
#include "collectors/launch/pipeline.h"

namespace warptally::cupti {

// Kernel replay saves all of the program's device memory, and restores it before each pass. That takes about
// 5 ms for each GB while the copy fits on the GPU, and minutes through the host where it does not.
class ReplayLimit {
 public:
  static constexpr uint64_t kUsualBytes = 32'000'000'000;

  // What was allocated before a late start is unknown, so there all memory in use counts as the program's.
  ReplayLimit(const Driver& driver, const Pipeline& pipeline)
      : driver_(driver),
        recorder_(pipeline.recorder),
        limit_(pipeline.settings.replay_limit),
        allocated_(pipeline.is_late ? INT64_MAX : 0) {}

  void note_allocation(uint64_t bytes) { allocated_ += bytes; }
  // Why a launch in the current context may not be replayed. Before the first that may, it says the cost.
  Reason obstacle(size_t passes);
  // Whether the copy is within the limit, and leaves room on the GPU. Throws VendorError.
  bool fits_on_device() const;

 private:
  struct Sizes {
    uint64_t to_save, limit, free;
  };
  Sizes sizes() const;

  const Driver& driver_;
  Recorder& recorder_;
  const std::optional<uint64_t> limit_;
  std::atomic<uint64_t> allocated_;  // ever; it tells the program's memory from its neighbours'
  std::atomic<bool> stated_ = false;
  std::atomic<bool> refused_ = false;
};

}  // namespace warptally::cupti
