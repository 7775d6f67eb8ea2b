// Kernels whose counters say which launch they came from.
#pragma once

#include <cstdint>
#include <numeric>

#include "examples/device_array.h"

constexpr int kBlocks = 64;
constexpr int kBlock = 256;
constexpr int kThreads = kBlocks * kBlock;

__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The first `tag` warps read every second float and write neighbouring ones. So a launch requests 128 * tag
// bytes in 8 * tag sectors, and stores as many bytes in 4 * tag sectors, whatever its shape.
#define TAGGED_KERNEL(name)                                    \
  __global__ void name(const float* in, float* out, int tag) { \
    const int i = thread_index();                              \
    if (i < 32 * tag) out[i] = in[2 * i];                      \
  }

using TaggedKernel = void (*)(const float*, float*, int);

inline std::vector<float> ascending(size_t size) {
  std::vector<float> values(size);
  std::iota(values.begin(), values.end(), 1.0f);
  return values;
}

// Prints a hash of the values, so that two runs' results can be compared.
inline void print_result(const char* name, const DeviceArray<float>& array) {
  finish_kernels();
  uint64_t hash = 0;
  for (const float value : array.to_host()) hash = hash * 1000003 + static_cast<uint64_t>(value);
  std::printf("%s %016llx\n", name, static_cast<unsigned long long>(hash));
}

struct TaggedArrays {
  DeviceArray<float> in{ascending(2 * kThreads)};
  DeviceArray<float> out{kThreads};

  // Streams that do not wait for the default one must find the arrays filled.
  TaggedArrays() { finish_kernels(); }

  void launch(TaggedKernel kernel, int tag, cudaStream_t stream = nullptr) const {
    kernel<<<kBlocks, kBlock, 0, stream>>>(in.data(), out.data(), tag);
  }
};

inline cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

__device__ inline uint64_t now_ns() {
  uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}
