#pragma once

#include <cupti.h>

#include "tests/fake/gpu/observer.h"
#include "tests/fake/gpu/timeline.h"

namespace fake {

template <class Params>
struct DriverCall {
  uint32_t id;
  const char* name;
  Params params;
  CUfunction launched = nullptr;

  template <class Body>
  CUresult operator<<(Body&& body) const {
    if (forked()) return CUDA_ERROR_NOT_INITIALIZED;
    const std::lock_guard lock(big_lock());
    DriverScope scope(id, name, &params, launched);
    scope.call.status = attempt(name, scope.call.by_tool, [&] {
      require(machine().phase != Machine::kShutDown, CUDA_ERROR_DEINITIALIZED);
      require(machine().phase == Machine::kRunning, CUDA_ERROR_NOT_INITIALIZED);
      advance();
      body();
    });
    return static_cast<CUresult>(scope.call.status);
  }
};

// After a fault on the GPU, a context's calls all give its error.
inline void require_healthy(const Context& context) { require(context.fault == CUDA_SUCCESS, context.fault); }

inline std::shared_ptr<Context> healthy_context() {
  auto context = current_context();
  require_healthy(*context);
  return context;
}

inline void require_device(CUdevice device) {
  require(device >= 0 && device < device_count(), CUDA_ERROR_INVALID_DEVICE);
}

// A CUfunction, or a CUkernel, whose module is then loaded into the current context.
std::shared_ptr<Function> launched_function(CUfunction handle);
void unload_modules(const std::function<bool(const Module&)>& matches);

}  // namespace fake

// `return DRIVER_CALL(cuName, its, arguments) { body };` runs the body between the call's two callbacks.
#define DRIVER_CALL(name, ...) \
  fake::DriverCall<name##_params>{CUPTI_DRIVER_TRACE_CBID_##name, #name, {__VA_ARGS__}} << [&]
#define LAUNCH_CALL(name, function, ...) \
  fake::DriverCall<name##_params>{CUPTI_DRIVER_TRACE_CBID_##name, #name, {__VA_ARGS__}, function} << [&]
#define BARE_CALL(name) fake::DriverCall<int>{CUPTI_DRIVER_TRACE_CBID_##name, #name, 0} << [&]
