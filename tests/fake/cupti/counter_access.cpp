#include "tests/fake/cupti/counter_access.h"

#include <cupti_pmsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <cstring>

#include "tests/fake/cupti/call.h"
#include "tests/fake/gpu/counter_lock.h"

using namespace fake;

namespace {

constexpr size_t kAvailabilityBytes = 64;
bool initialized = false;

void require_device(size_t device) {
  require(initialized, CUPTI_ERROR_NOT_INITIALIZED);
  require(device < static_cast<size_t>(device_count()), CUPTI_ERROR_INVALID_PARAMETER);
}

bool supported() { return setting("FAKE_COUNTERS") != "unsupported" && setting("FAKE_MPS", 0) == 0; }

template <class Params>
void give_availability(Params& params) {
  if (params.pCounterAvailabilityImage == nullptr) {
    params.counterAvailabilityImageSize = kAvailabilityBytes;
    return;
  }
  require(params.counterAvailabilityImageSize >= kAvailabilityBytes, CUPTI_ERROR_INVALID_PARAMETER);
  require_counters();
  require(counter_holder() == 0, CUPTI_ERROR_HARDWARE_BUSY);
  std::memset(params.pCounterAvailabilityImage, 1, kAvailabilityBytes);
}

}  // namespace

void fake::require_counters() {
  require(initialized, CUPTI_ERROR_NOT_INITIALIZED);
  require(setting("FAKE_COUNTERS") != "denied", CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
  require(supported(), CUPTI_ERROR_NOT_SUPPORTED);
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_Profiler_Initialize_Params, params);
    require(!machine().sanitizer_subscribed, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
    machine().cupti_was_used = true;
    require(machine().phase == Machine::kRunning, CUPTI_ERROR_UNKNOWN);
    initialized = true;
  };
}

CUptiResult cuptiProfilerDeInitialize(CUpti_Profiler_DeInitialize_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_Profiler_DeInitialize_Params, params);
    initialized = false;
    if (is_cupti_12()) finalize();
  };
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_Device_GetChipName_Params, params);
    require_device(params->deviceIndex);
    params->pChipName = chip();
  };
}

CUptiResult cuptiProfilerDeviceSupported(CUpti_Profiler_DeviceSupported_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_Profiler_DeviceSupported_Params, params);
    require_device(params->cuDevice);
    params->isSupported = params->architecture = params->sli = params->vGpu = params->confidentialCompute =
        params->cmp = params->wsl = CUPTI_PROFILER_CONFIGURATION_SUPPORTED;
    if (setting("FAKE_COUNTERS") == "unsupported") {
      params->isSupported = params->vGpu = CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED;
    }
  };
}

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_Profiler_GetCounterAvailability_Params, params);
    const auto context = params->ctx != nullptr ? machine().contexts.find(params->ctx) : reported_context();
    require(context != nullptr, CUPTI_ERROR_INVALID_CONTEXT);
    require_device(context->device);
    give_availability(*params);
  };
}

CUptiResult cuptiPmSamplingGetCounterAvailability(CUpti_PmSampling_GetCounterAvailability_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_PmSampling_GetCounterAvailability_Params, params);
    require_device(params->deviceIndex);
    give_availability(*params);
  };
}
