// Access patterns. test_patterns.py works out what each must count.
#include <cuda_pipeline.h>

#include "scenario.h"
#include "tagged.h"

// `one` is always 1, which the compiler cannot know. `i` is the thread's index, `lane` its place in the warp.
#define PATTERN(name)                                                               \
  __device__ __forceinline__ void name##_body(const float*, float*, int, int, int); \
  __global__ void name(const float* in, float* out, int one) {                      \
    name##_body(in, out, thread_index(), threadIdx.x % 32, one);                    \
  }                                                                                 \
  static const bool name##_is_listed = (patterns.push_back({#name, name}), true);   \
  __device__ __forceinline__ void name##_body(const float* in, float* out, int i, int lane, int one)

static std::vector<std::pair<const char*, TaggedKernel>> patterns;

template <typename T>
__device__ void copy_as(const float* in, float* out, int to, int from) {
  reinterpret_cast<T*>(out)[to] = reinterpret_cast<const T*>(in)[from];
}

PATTERN(coalesced) { out[i] = in[i]; }
PATTERN(stride_2) { out[i] = in[2 * i]; }
PATTERN(stride_3) { out[i] = in[3 * i]; }
PATTERN(stride_4) { out[i] = in[4 * i]; }
PATTERN(stride_8) { out[i] = in[8 * i]; }
PATTERN(stride_32) { out[i] = in[32 * i]; }
PATTERN(strided_store) { out[4 * i] = in[i]; }
PATTERN(misaligned_load) { out[i] = in[i + 1]; }
PATTERN(misaligned_store) { out[i + 7] = in[i]; }
PATTERN(offset_by_a_sector) { out[i] = in[i + 8]; }
PATTERN(permuted) { out[i] = in[i - lane + lane * 5 % 32]; }
PATTERN(broadcast) { out[i] = in[i - lane]; }
PATTERN(shared_by_pairs) { out[i] = in[i / 2]; }
PATTERN(two_arrays) { out[i] = in[i] + in[kThreads + 8 * i]; }
PATTERN(read_only_cache) { out[i] = __ldg(in + 2 * i); }
PATTERN(store_only) { out[i] = i; }
PATTERN(no_accesses) {}

PATTERN(chars) { copy_as<char>(in, out, i, i); }
PATTERN(chars_stride_4) { copy_as<char>(in, out, i, 4 * i); }
PATTERN(shorts) { copy_as<short>(in, out, i, i); }
PATTERN(doubles) { copy_as<double>(in, out, i, i); }
PATTERN(float4s) { copy_as<float4>(in, out, i, i); }
PATTERN(float4s_stride_2) { copy_as<float4>(in, out, i, 2 * i); }

PATTERN(load_only) {
  if (in[i] < 0) out[i] = 0;
}

PATTERN(one_lane) {
  if (lane == 0) out[i] = in[i];
}

PATTERN(twenty_lanes) {
  if (lane < 20) out[i] = in[i];
}

// The two cache hints keep the compiler from making one instruction of the two loads.
PATTERN(divergent_branches) {
  const float value = lane % 2 == 0 ? __ldcg(in + i) : __ldcs(in + i);
  __syncwarp();
  out[i] = value;
}

PATTERN(divergent_loop) {
  float sum = 0;
#pragma unroll 1
  for (int turn = 0; turn < lane % 4 + one; ++turn) sum += in[turn * kThreads + i];
  __syncwarp();
  out[i] = sum;
}

PATTERN(reduction) { atomicAdd(out + i, 1.0f); }
PATTERN(strided_exchange) { out[i] = atomicExch(out + kThreads + 2 * i, 1.0f); }

template <int Floats>
__device__ float copy_asynchronously(const float* from) {
  __shared__ alignas(16) float staged[kBlock * Floats];
  __pipeline_memcpy_async(staged + threadIdx.x * Floats, from, Floats * sizeof(float));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  return staged[threadIdx.x * Floats];
}

PATTERN(async_floats) { out[i] = copy_asynchronously<1>(in + i); }
PATTERN(async_float4s) { out[i] = copy_asynchronously<4>(in + 4 * i); }
PATTERN(async_stride_4) { out[i] = copy_asynchronously<1>(in + 4 * i); }
PATTERN(async_beside_a_load) { out[i] = copy_asynchronously<1>(in + i) + in[kThreads + 8 * i]; }

// One load whose address space is known only when it runs.
__device__ float load_generic(const float* pointer) {
  float value;
  asm volatile("" : "+l"(pointer));
  asm volatile("ld.f32 %0, [%1];" : "=f"(value) : "l"(pointer) : "memory");
  return value;
}

__device__ float load_global_or_shared(const float* global, bool use_global) {
  __shared__ float staged[kBlock];
  staged[threadIdx.x] = threadIdx.x;
  __syncthreads();
  return load_generic(use_global ? global : staged + threadIdx.x);
}

PATTERN(generic_to_global) { out[i] = load_global_or_shared(in + 2 * i, one == 1); }
PATTERN(generic_to_shared) { out[i] = load_global_or_shared(in + i, one == 0); }
PATTERN(generic_to_both) { out[i] = load_global_or_shared(in + i, lane < 16 * one); }

PATTERN(generic_to_local) {
  const float own[4] = {1, 2, 3, static_cast<float>(i)};
  out[i] = load_generic(one == 0 ? in + i : own + lane % 4);
}

// Launched with blocks of 48 threads: a whole warp and half of one.
__global__ void partial_warps(const float* in, float* out) { out[thread_index()] = in[thread_index() + 1]; }

// Launched with blocks of 4 by 64 threads, on rows of 64 floats: a warp is 8 rows of 4.
__global__ void narrow_blocks(const float* in, float* out) {
  const int i = (blockIdx.x * blockDim.y + threadIdx.y) * 64 + threadIdx.x;
  out[i] = in[i];
}

SCENARIO(patterns) {
  const DeviceArray<float> in(ascending(32 * kThreads));
  const auto run = [&](const char* name, const auto& launch) {
    const DeviceArray<float> out(16 * kThreads);
    launch(out.data());
    print_result(name, out);
  };
  for (const auto& pattern : patterns) {
    run(pattern.first, [&](float* out) { pattern.second<<<kBlocks, kBlock>>>(in.data(), out, 1); });
  }
  run("partial_warps", [&](float* out) { partial_warps<<<256, 48>>>(in.data(), out); });
  run("narrow_blocks", [&](float* out) { narrow_blocks<<<kBlocks, dim3(4, 64)>>>(in.data(), out); });
}
