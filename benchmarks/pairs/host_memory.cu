// Kernels that reach the host's memory over PCIe. No launch is repeated by the profiler once pinned memory
// exists, so it is allocated at the first launch, and this file is linked last.
#include <algorithm>

#include "examples/device_array.h"
#include "pair.h"

constexpr const char* kSet = "causes";
constexpr int kMapped = kN / 4;

static float* mapped_floats() {
  static float* const mapped = [] {
    float *host = nullptr, *device = nullptr;
    REQUIRE_CUDA(cudaHostAlloc(&host, kMapped * sizeof(float), cudaHostAllocMapped));
    std::fill_n(host, kMapped, 0.5f);
    REQUIRE_CUDA(cudaHostGetDevicePointer(&device, host, 0));
    return device;
  }();
  return mapped;
}

__device__ void sum_squares(Arrays a) {
  float sum = 0;
  for (int i = thread_index(); i < kMapped / 4; i += thread_count()) {
    const float4 v = reinterpret_cast<const float4*>(a.in)[i];  // at fault: host_input
    sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
  }
  a.out[thread_index()] = sum;
}
__global__ void host_input(Arrays a) { sum_squares(a); }
__global__ void host_input_fixed(Arrays a) { sum_squares(a); }
static const Pair host_input_pair(
    kSet, "host_input", "host_memory",
    [](Arrays a) {
      host_input<<<1024, kBlock>>>({mapped_floats(), a.out, a.keys});
    },
    LAUNCH(host_input_fixed, 1024, kBlock));

__device__ void blend_halves(Arrays a) {
  const float blend = 0.25f * a.in[thread_index()] + 0.75f * a.in[kMapped + thread_index()];
  a.out[thread_index()] = blend;  // at fault: host_output
}
__global__ void host_output(Arrays a) { blend_halves(a); }
__global__ void host_output_fixed(Arrays a) { blend_halves(a); }
static const Pair host_output_pair(
    kSet, "host_output", "host_memory",
    [](Arrays a) {
      host_output<<<kMapped / kBlock, kBlock>>>({a.in, mapped_floats(), a.keys});
    },
    LAUNCH(host_output_fixed, kMapped / kBlock, kBlock));
