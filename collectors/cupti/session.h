#pragma once

#include <atomic>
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
  // Another profiler can subscribe afterwards. Throws VendorError.
  void close();
  // CUPTI has given up after a fatal error. Its objects are gone, and it must not be called.
  void note_failure() { is_open_ = false; }
  bool is_open() const { return is_open_; }

 private:
  const Api& api_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  mutable std::weak_ptr<void> showing_code_;
  std::atomic<bool> is_open_ = false;
};

}  // namespace warptally::cupti
