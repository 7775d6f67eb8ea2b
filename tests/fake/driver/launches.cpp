#include "tests/fake/driver/call.h"

using namespace fake;

namespace {

constexpr uint64_t kMostThreads = 1024;

// The only image that is not ours is the PTX of `warptally doctor`, whose threads do to[i] = from[2 * i].
Work doctors_work(uint64_t threads) {
  const uint64_t bytes = threads * sizeof(float);
  const uint64_t sectors = bytes / warptally::instrument::kSectorBytes;
  return {.traffic = {Traffic{bytes, 2 * sectors}, Traffic{bytes, sectors}}};
}

void launch(CUfunction handle, const CUlaunchConfig& config, void** parameters, CUstream default_stream) {
  const auto stream = stream_of(config.hStream != nullptr ? config.hStream : default_stream);
  Task task{.kind = Task::kKernel,
            .function = launched_function(handle),
            .grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
            .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
            .shared_bytes = config.sharedMemBytes};
  const uint64_t threads = uint64_t{config.blockDimX} * config.blockDimY * config.blockDimZ;
  require(config.gridDimX != 0 && threads != 0 && threads <= kMostThreads, CUDA_ERROR_INVALID_VALUE);
  require(task.function->module->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
  task.work = task.function->module->cubin.empty() ? doctors_work(threads * config.gridDimX)
                                                   : *static_cast<const Work*>(parameters[0]);
  if (task.work.faults) task.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  submit(std::move(task), stream);
}

}  // namespace

// Each way to launch, for the legacy default stream and for the per-thread one.
#define LAUNCHES(suffix, default_stream)                                                                 \
  extern "C" CUresult cuLaunchKernel##suffix(CUfunction f, unsigned gx, unsigned gy, unsigned gz,        \
                                             unsigned bx, unsigned by, unsigned bz, unsigned shared,     \
                                             CUstream stream, void** parameters, void** extra) {         \
    return LAUNCH_CALL(cuLaunchKernel##suffix, f, f, gx, gy, gz, bx, by, bz, shared, stream, parameters, \
                       extra) {                                                                          \
      launch(f, {gx, gy, gz, bx, by, bz, shared, stream}, parameters, default_stream);                   \
    };                                                                                                   \
  }                                                                                                      \
  extern "C" CUresult cuLaunchCooperativeKernel##suffix(                                                 \
      CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,        \
      unsigned shared, CUstream stream, void** parameters) {                                             \
    return LAUNCH_CALL(cuLaunchCooperativeKernel##suffix, f, f, gx, gy, gz, bx, by, bz, shared, stream,  \
                       parameters) {                                                                     \
      launch(f, {gx, gy, gz, bx, by, bz, shared, stream}, parameters, default_stream);                   \
    };                                                                                                   \
  }                                                                                                      \
  extern "C" CUresult cuLaunchKernelEx##suffix(const CUlaunchConfig* config, CUfunction f,               \
                                               void** parameters, void** extra) {                        \
    return LAUNCH_CALL(cuLaunchKernelEx##suffix, f, config, f, parameters, extra) {                      \
      launch(f, *config, parameters, default_stream);                                                    \
    };                                                                                                   \
  }

LAUNCHES(, CU_STREAM_LEGACY)
LAUNCHES(_ptsz, CU_STREAM_PER_THREAD)
