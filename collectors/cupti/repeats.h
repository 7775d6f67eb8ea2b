#pragma once

#include <cupti_checkpoint.h>

#include <thread>

#include "collectors/cupti/probe.h"
#include "collectors/cupti/replay_limit.h"

namespace warptally::cupti {

// Runs a launch again from the device memory that it began with, where nobody could tell. What stays is the
// result of the last execution, which is as good as the first.
class Repeats : Shared {
 public:
  Repeats(const Shared& shared, LaunchGate& gate, const ReplayLimit& limit)
      : Shared(shared), gate_(gate), limit_(limit) {}

  // Those that note_call() must see, beside what every engine watches. Throws VendorError.
  void watch_calls(Session& session);
  // From any thread, as a driver call begins.
  void note_call(uint32_t id, bool is_capturing);
  void note_code(Traits traits);

  // As far as that shows without a call into the driver.
  bool may_repeat(const LaunchCall& call) const;
  // Before the launch, with the GPU to ourselves. False if it cannot be repeated after all.
  bool save(const LaunchCall& call);
  bool has_saved() const { return saved_.has_value(); }
  // After it has ended. False if no further repeat may follow.
  bool repeat(LaunchCall& call, Probe& probe);
  void discard();

 private:
  using Checkpoint = NV::Cupti::Checkpoint::CUpti_Checkpoint;
  using Call = CUptiResult (*)(Checkpoint*);

  bool load_library();
  CUresult launch(const LaunchCall& call) const;
  bool give_up(const char* call, int status);

  LaunchGate& gate_;
  const ReplayLimit& limit_;
  Call save_ = nullptr, restore_ = nullptr, free_ = nullptr;
  std::optional<Checkpoint> saved_;
  std::atomic<const Context*> only_context_ = nullptr;  // checkpoints are not known to serve a second
  std::atomic<std::thread::id> only_thread_;
  std::atomic<bool> is_ruled_out_ = true;  // until all calls are watched
  std::atomic<bool> is_under_way_ = false;
};

}  // namespace warptally::cupti
