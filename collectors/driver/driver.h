#pragma once

#include <cuda.h>

#include "collectors/driver/vendor_library.h"
#include "core/records/recorder.h"

// cuda.h renames some of these to their current version, here and at each use alike.
#define WARPTALLY_DRIVER_FUNCTIONS(X)  \
  X(cuGetErrorName)                    \
  X(cuDriverGetVersion)                \
  X(cuDeviceGetName)                   \
  X(cuDeviceGetUuid)                   \
  X(cuDeviceGetAttribute)              \
  X(cuCtxGetId)                        \
  X(cuCtxGetDevice)                    \
  X(cuCtxPushCurrent)                  \
  X(cuCtxPopCurrent)                   \
  X(cuCtxRecordEvent)                  \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuEventCreate)                     \
  X(cuEventDestroy)                    \
  X(cuEventRecord)                     \
  X(cuEventQuery)                      \
  X(cuStreamCreate)                    \
  X(cuStreamDestroy)                   \
  X(cuStreamQuery)                     \
  X(cuStreamWaitValue32)               \
  X(cuStreamGetId)                     \
  X(cuStreamIsCapturing)               \
  X(cuMemAlloc)                        \
  X(cuMemFree)                         \
  X(cuMemFreeHost)                     \
  X(cuMemGetInfo)                      \
  X(cuCtxGetLimit)                     \
  X(cuCtxSetLimit)                     \
  X(cuFuncGetAttribute)                \
  X(cuMemHostAlloc)                    \
  X(cuMemcpyDtoHAsync)                 \
  X(cuMemcpyHtoDAsync)                 \
  X(cuKernelGetFunction)               \
  X(cuFuncGetModule)                   \
  X(cuLaunchKernelEx)                  \
  X(cuFuncGetName)                     \
  X(cuGraphCreate)                     \
  X(cuGraphDestroy)                    \
  X(cuGraphAddKernelNode)              \
  X(cuGraphInstantiateWithFlags)       \
  X(cuGraphUpload)                     \
  X(cuGraphExecDestroy)                \
  X(cuGraphGetNodes)                   \
  X(cuGraphNodeGetType)                \
  X(cuGraphKernelNodeGetParams)        \
  X(cuGraphChildGraphNodeGetGraph)

#define WARPTALLY_SYMBOL_TEXT(name) #name
#define WARPTALLY_SYMBOL(name) WARPTALLY_SYMBOL_TEXT(name)

// Calls a function of the table and throws VendorError, naming it and its status, if it fails.
#define DRIVER_CHECKED(driver, function, ...) (driver).check((driver).function(__VA_ARGS__), #function)

namespace warptally {

// The driver functions that we call ourselves.
struct Driver {
  static const Driver& load();  // throws VendorError

  // Without starting it.
  static bool has_started();

  void check(CUresult status, const char* call) const;
  // From the status of a query.
  bool is_done(CUresult status, const char* call) const;
  DeviceFacts describe(CUdevice device) const;
  // As NVML and nvidia-smi spell it. Throws VendorError.
  std::string uuid(CUdevice device) const;
  std::optional<Resources> resources(CUfunction function, uint32_t dynamic_shared_bytes) const;
  // Of the current context's GPU, in bytes.
  struct Memory {
    size_t free = 0;
    size_t total = 0;
  };
  Memory memory() const;

  VendorLibrary library;
  int version = 0;                                 // 13000 for CUDA 13.0
#define X(name) decltype(::name)* name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  WARPTALLY_DRIVER_FUNCTIONS(X)
#undef X
  // cuEventElapsedTime, whose newer symbol the drivers of CUDA 12.6 lack.
  CUresult (*elapsed_time)(float* milliseconds, CUevent start, CUevent end) = nullptr;
};

// Tells the user of a failed call, and returns the reason for what it cost: `gpu_fault` or
// `collection_failed`.
Reason report_failure(Recorder& recorder, const VendorError& error);

// Keeps our own calls on this thread from ending a stream capture.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver);  // throws VendorError
  RelaxedCapture(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver_.cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// For our own calls on any thread: the same, with the context current.
class InContext {
 public:
  InContext(const Driver& driver, CUcontext context);  // throws VendorError
  InContext(const InContext&) = delete;
  ~InContext();

 private:
  const Driver& driver_;
  const RelaxedCapture relaxed_{driver_};
};

}  // namespace warptally
