#pragma once

#include <atomic>
#include <chrono>

#include "collectors/driver.h"
#include "core/recording/recorder.h"

namespace warptally {

// One of the program's CUDA contexts. The object outlives the context.
class Context {
 public:
  Context(const Driver& driver, Recorder& recorder, CUcontext context, uint32_t number, CUdevice on_device)
      : handle(context), id(number), device(on_device), driver_(driver), recorder_(recorder) {}

  // Waits for all work submitted so far, and returns null, or why it gave up. The limit is short where a
  // kernel may be waiting for this very thread, and shrinks after each wait in vain. No stream may be
  // capturing.
  const char* drain();
  const char* drain(std::chrono::nanoseconds limit);

  void note_waiting_kernel() { may_hold_waiter_ = true; }

  const CUcontext handle;
  const uint32_t id;
  const CUdevice device;
  std::atomic<const Device*> described = nullptr;  // set by the first launch that needs it

 private:
  const Driver& driver_;
  Recorder& recorder_;
  std::atomic<bool> may_hold_waiter_ = false;
  std::atomic<int> impatience_ = 0;
};

}  // namespace warptally
