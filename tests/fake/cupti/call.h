#pragma once

#include <cupti_result.h>
#include <cupti_version.h>

#include "collectors/cupti/api.h"
#include "tests/fake/gpu/observer.h"

namespace fake {

// FAKE_CUPTI_VERSION=N is the release that the fake imitates: 24 for CUDA 12.6, and 130001 for 13.0 Update 1.
// A copy in a folder named cupti-N imitates that one.
int cupti_version();
inline bool is_cupti_12() { return cupti_version() < 130'000; }

// tests/cupti holds the sizes to those of the real CUDA 12.6, whichever headers built this.
template <class Params>
void require_params(const Params* params, size_t size) {
  require(params != nullptr && params->structSize == size && params->pPriv == nullptr,
          CUPTI_ERROR_INVALID_PARAMETER);
}

// A time since the epoch, as CUPTI stamps it: with FAKE_WSL=1, by CLOCK_MONOTONIC_RAW.
uint64_t stamp_of(uint64_t epoch_ns);

// What cuptiFinalize does, and its part that ends tracing.
void finalize();
void finalize_activity();

}  // namespace fake

#define CUPTI_CALL TOOL_CALL(CUptiResult)
#define REQUIRE_PARAMS(type, params) fake::require_params<type>(params, CUPTI_PARAMS(type).structSize)
