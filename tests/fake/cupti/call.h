#pragma once

#include <cupti_result.h>

#include "tests/fake/gpu/observer.h"

namespace fake {

template <class Params>
void require_params(const Params* params, size_t size) {
  require(params != nullptr && params->structSize == size && params->pPriv == nullptr,
          CUPTI_ERROR_INVALID_PARAMETER);
}

// What cuptiFinalize ends.
void finalize_activity();

}  // namespace fake

#define CUPTI_CALL TOOL_CALL(CUptiResult)
#define REQUIRE_PARAMS(type, params) fake::require_params<type>(params, type##_STRUCT_SIZE)
