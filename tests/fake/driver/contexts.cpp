#include "tests/fake/driver/call.h"

using namespace fake;

namespace {

std::shared_ptr<Context> context_at(CUcontext handle) {
  return machine().contexts.at(handle, CUDA_ERROR_INVALID_CONTEXT);
}

std::shared_ptr<Context> primary_of(CUdevice device) {
  require_device(device);
  for (const auto& [handle, context] : machine().contexts) {
    if (context->device == device && context->primary_references > 0) return context;
  }
  return nullptr;
}

CUcontext create(CUdevice device, int primary_references) {
  require_device(device);
  const auto context = machine().contexts.create();
  context->id = ++machine().last_id;
  context->device = device;
  context->primary_references = primary_references;
  context->legacy_stream = create_stream(context, true);
  notify(&Observer::on_change, Change::kContextCreated, *context, nullptr);
  return context->handle;
}

void destroy(const std::shared_ptr<Context>& context) {
  notify(&Observer::on_change, Change::kContextDestroying, *context, nullptr);
  wait_for(marks_of(*context), "destroying a context");
  const auto inside = [&](const auto& object) { return object.context == context; };
  unload_modules(inside);
  context->destroyed = true;
  context->legacy_stream = nullptr;
  context->thread_streams.clear();
  machine().streams.erase_if(inside);
  machine().events.erase_if(inside);
  std::erase_if(machine().allocations, [&](const auto& entry) { return inside(entry.second); });
  machine().contexts.erase(context->handle);
  notify(&Observer::on_change, Change::kContextDestroyed, *context, nullptr);
}

void synchronize(const std::shared_ptr<Context>& context) {
  wait_for(marks_of(*context), "cuCtxSynchronize");
  require_healthy(*context);
}

}  // namespace

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return DRIVER_CALL(cuDevicePrimaryCtxRetain, handle, device) {
    const auto context = primary_of(device);
    if (context) ++context->primary_references;
    *handle = context ? context->handle : create(device, 1);
  };
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return DRIVER_CALL(cuDevicePrimaryCtxRelease_v2, device) {
    const auto context = primary_of(device);
    require(context != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    if (--context->primary_references == 0) destroy(context);
  };
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return DRIVER_CALL(cuDevicePrimaryCtxReset_v2, device) {
    if (const auto context = primary_of(device)) destroy(context);
  };
}

CUresult cuCtxCreate_v4(CUcontext* handle, CUctxCreateParams* params, unsigned int flags, CUdevice device) {
  return DRIVER_CALL(cuCtxCreate_v4, handle, params, flags, device) {
    *handle = create(device, 0);
    context_stack().push_back(*handle);
  };
}

CUresult cuCtxDestroy_v2(CUcontext handle) {
  return DRIVER_CALL(cuCtxDestroy_v2, handle) {
    destroy(context_at(handle));
    std::erase(context_stack(), handle);
  };
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return DRIVER_CALL(cuCtxSetCurrent, handle) {
    if (handle != nullptr) context_at(handle);
    if (!context_stack().empty()) context_stack().pop_back();
    if (handle != nullptr) context_stack().push_back(handle);
  };
}

CUresult cuCtxPushCurrent_v2(CUcontext handle) {
  return DRIVER_CALL(cuCtxPushCurrent_v2, handle) { context_stack().push_back(context_at(handle)->handle); };
}

CUresult cuCtxPopCurrent_v2(CUcontext* handle) {
  return DRIVER_CALL(cuCtxPopCurrent_v2, handle) {
    require(!context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT);
    if (handle != nullptr) *handle = context_stack().back();
    context_stack().pop_back();
  };
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return DRIVER_CALL(cuCtxGetDevice, device) { *device = current_context()->device; };
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return DRIVER_CALL(cuCtxGetId, handle, id) {
    *id = machine().contexts.at(handle, CUDA_ERROR_INVALID_CONTEXT)->id;
  };
}

CUresult cuCtxSynchronize() {
  return BARE_CALL(cuCtxSynchronize) { synchronize(current_context()); };
}

#if CUDA_VERSION >= 13000
CUresult cuCtxSynchronize_v2(CUcontext handle) {
  return DRIVER_CALL(cuCtxSynchronize_v2, handle) {
    synchronize(handle != nullptr ? context_at(handle) : current_context());
  };
}
#endif

CUresult cuCtxRecordEvent(CUcontext handle, CUevent event_handle) {
  return DRIVER_CALL(cuCtxRecordEvent, handle, event_handle) {
    const auto context = context_at(handle);
    const auto event = machine().events.at(event_handle, CUDA_ERROR_INVALID_HANDLE);
    require(event->context == context, CUDA_ERROR_INVALID_HANDLE);
    require_healthy(*context);
    event->marks = marks_of(*context);
  };
}
