#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>

#include "collectors/cupti/api.h"

namespace warptally::cupti {

// A process's one subscription to CUPTI.
class Session {
 public:
  // A process's first subscription waits for all its kernels with every launch held up, and threads that
  // launch without pause starve it. Later ones do neither. So this makes the first, as CUDA starts. Throws
  // VendorError.
  static void prepare(const Api& api);

  explicit Session(const Api& api) : api_(api) {}

  enum class Calls { OfGraphs, Watched, All };
  // Subscribes to those calls, and to contexts, modules and fatal errors. Throws EngineUnavailable.
  void open(CUpti_CallbackFunc callback, Calls calls);
  // Further calls. Throws VendorError.
  void watch(std::span<const uint32_t> driver_calls);
  // While the result lasts, the callback is given the cubin of each function that goes to the GPU. It needs
  // the launch gate's lock. Throws VendorError.
  std::shared_ptr<void> show_code() const;
  // Ends the callbacks, but for those under way. Throws VendorError.
  void mute();
  // After mute(): lets another profiler subscribe. CUPTI frees a subscriber under the threads that are
  // calling it, so `withdraw` must see them out first. Where it cannot, this stays muted and gives false.
  // Throws VendorError.
  bool close(const std::function<bool()>& withdraw);
  // CUPTI has given up after a fatal error. Its objects are gone, and it must not be called.
  void note_failure() { state_ = State::Closed; }
  bool is_open() const { return state_ == State::Open; }
  bool is_muted() const { return state_ == State::Muted; }

 private:
  enum class State { Closed, Open, Muted };

  const Api& api_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  mutable std::weak_ptr<void> showing_code_;
  std::atomic<State> state_ = State::Closed;
};

}  // namespace warptally::cupti
