#include "collectors/cupti/counters.h"

#include "collectors/driver/counter_claim.h"
#include "collectors/driver/machine.h"

namespace warptally::cupti {

using namespace std::chrono_literals;

// Handing them over takes 0.2 s, so another process that asks for them must let us have them for longer.
constexpr uint64_t kShortestTurnNs = 500'000'000;
constexpr uint64_t kRetryNs = 10'000'000'000;

Reason counters_failure(const VendorError& error) {
  switch (error.status()) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return why::counters_denied;
    case CUPTI_ERROR_HARDWARE_BUSY:
      return why::counters_busy;
    case CUPTI_ERROR_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
    case 43:  // MIG, SLI and WSL, which CUDA 12.6's headers do not name
    case 44:
    case 45:
      return why::counters_unsupported;
    default:
      return why::collection_failed;
  }
}

std::string supported_chip(const Api& api, CUdevice device) {
  const auto support = CUPTI_ASK(api, cuptiProfilerDeviceSupported, CUpti_Profiler_DeviceSupported_Params,
                                 .cuDevice = device, .api = CUPTI_PROFILER_RANGE_PROFILING);
  if (support.isSupported != CUPTI_PROFILER_CONFIGURATION_SUPPORTED) {
    throw VendorError("CUPTI does not support profiling on GPU " + std::to_string(device),
                      CUPTI_ERROR_NOT_SUPPORTED);
  }

  const auto chip = CUPTI_ASK(api, cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params,
                              .deviceIndex = static_cast<size_t>(device));
  return chip.pChipName;
}

void Counters::initialise() {
  lease_.begin();
  if (is_initialised_) return;
  api_.load_perfworks();
  CUPTI_ASK(api_, cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params);
  is_initialised_ = true;
}

// In CUPTI 12 this call is cuptiFinalize, which ends all callbacks and can crash a thread in a CUDA call.
void Counters::rest() {
  if (api_.is_before_cuda13()) return;
  auto params = CUPTI_PARAMS(CUpti_Profiler_DeInitialize_Params);
  if (std::exchange(is_initialised_, false)) api_.cuptiProfilerDeInitialize(&params);
}

std::string Counters::open(CUdevice device) {
  int under_mps = 0;
  driver_.cuDeviceGetAttribute(&under_mps, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, device);
  if (under_mps != 0) throw VendorError("The program runs under MPS", CUPTI_ERROR_NOT_SUPPORTED);
  initialise();
  return supported_chip(api_, device);
}

Reason Counters::obstacle(CUdevice device) const {
  if (const auto found = barred_.find(device); found != barred_.end()) return found->second;
  return steady_ns() < busy_until_ns_ ? why::counters_busy : why::none;
}

// A process that ends loses its claim before the driver has freed its counters. Any other holder gets this
// patience once.
void Counters::start_patiently(const std::function<void()>& start) const {
  const std::chrono::nanoseconds patience =
      busy_until_ns_ == 0 ? std::min<std::chrono::nanoseconds>(plan_.patience.other_process, 1s) : 0s;
  for (const auto until = std::chrono::steady_clock::now() + patience;; std::this_thread::sleep_for(50ms)) {
    try {
      return start();
    } catch (const VendorError& error) {
      if (counters_failure(error) != why::counters_busy || std::chrono::steady_clock::now() >= until) throw;
    }
  }
}

Reason Counters::take(Probe& probe, CUdevice device, const std::function<void()>& start) {
  const uint64_t began_ns = steady_ns();
  const Stopwatch watch(costs_.set_up);
  std::optional<SetUpTime::Span> first;
  if (have_started_.insert(&probe).second) first.emplace(set_up_);
  if (holder_ != nullptr && holder_ != &probe && !holder_->release()) return why::gpu_busy;
  holder_ = &probe;
  counter_claim::take(driver_, device, plan_.patience.other_process);
  probe.facts.needs_profiler ? initialise() : rest();
  start_patiently(start);
  ours_until_ns_ = steady_ns() + kShortestTurnNs;
  lease_.note_taking(static_cast<double>(steady_ns() - began_ns));
  return why::none;
}

Reason Counters::fail(const VendorError& error, std::string_view loss, Reason* lasting) {
  const Reason reason = counters_failure(error);
  if (reason == why::counters_busy) busy_until_ns_ = steady_ns() + kRetryNs;
  if (reason != why::counters_busy && lasting != nullptr) *lasting = reason;
  pipeline_.recorder.submit(explain_here(reason, fmt::format("{}, so {}", error.what(), loss)));
  return reason;
}

bool Counters::release() {
  if (holder_ != nullptr && !holder_->release()) return false;
  holder_ = nullptr;
  rest();
  counter_claim::give_up_all();
  lease_.end();
  return true;
}

bool Counters::is_release_due() const {
  const uint64_t now = steady_ns();
  return (plan_.is_paced && lease_.is_over()) || (now >= ours_until_ns_ && counter_claim::is_wanted());
}

void Counters::renew_lease() {
  lease_.renew();
  ours_until_ns_ = steady_ns() + kShortestTurnNs;
}

}  // namespace warptally::cupti
