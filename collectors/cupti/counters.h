#pragma once

#include "collectors/cupti/probe.h"
#include "core/selection/lease.h"

namespace warptally::cupti {

// The notice code for a failed call of the profiler: denied, busy, unsupported, or a plain failure.
Reason counters_failure(const VendorError& error);
// With the profiler initialised: the device's chip, if the profiler supports it. Throws VendorError.
std::string supported_chip(const Api& api, CUdevice device);

// The GPUs' counters, which serve one probe of one process at a time. This alone initialises NVIDIA's
// profiler. Calls need the launch gate's lock, unless they say otherwise.
class Counters : Shared {
 public:
  Counters(const Shared& shared, SetUpTime& set_up) : Shared(shared), set_up_(set_up) {}

  // Returns the chip's name. Throws VendorError.
  std::string open(CUdevice device);
  // No probe will get the device's counters, for this reason.
  void bar(CUdevice device, Reason reason) { barred_[device] = reason; }
  Reason obstacle(CUdevice device) const;

  // With the gate closed: gives them to `probe`, for which `start` then takes them. That may be
  // called again after it has thrown. Throws what it throws.
  Reason take(Probe& probe, CUdevice device, const std::function<void()>& start);
  // Tells the user, with what `loss` that means, and returns the reason. Unless that is one that passes, it
  // is also put in `lasting`.
  Reason fail(const VendorError& error, std::string_view loss, Reason* lasting = nullptr);
  // With the gate closed. False if their probe cannot let go now.
  bool release();

  // From any thread. An initialised profiler slows launches, and lets one thread launch at a time.
  void note_launches(uint64_t launches, bool at_once) { lease_.note_launches(launches, at_once); }
  bool is_release_due() const;
  // release() could not be tried. Trying holds the program up, so the next try is a whole lease later.
  void renew_lease();

 private:
  void start_patiently(const std::function<void()>& start) const;
  void initialise();
  void rest();

  SetUpTime& set_up_;
  std::map<CUdevice, Reason> barred_;
  std::set<const Probe*> have_started_;
  Probe* holder_ = nullptr;
  bool is_initialised_ = false;
  uint64_t busy_until_ns_ = 0;
  std::atomic<uint64_t> ours_until_ns_ = 0;
  Lease& lease_ = pipeline_.selector.lease;
};

}  // namespace warptally::cupti
