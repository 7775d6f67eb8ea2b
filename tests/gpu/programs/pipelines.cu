// Kernels that each keep one pipeline busy.
#include "scenario.h"
#include "tagged.h"

constexpr int kChains = 8;

// Independent chains of one instruction, so that none waits for another's result.
template <typename Value, typename Step>
__device__ void saturate(float* out, Step step) {
  Value values[kChains];
  for (int chain = 0; chain < kChains; ++chain) values[chain] = threadIdx.x + chain;
#pragma unroll 8
  for (int turn = 0; turn < 256; ++turn) {
    for (auto& value : values) step(value);
  }
  float sum = 0;
  for (const auto value : values) sum += value;
  out[thread_index()] = sum;
}

__global__ void saturate_xu(float* out) {
  saturate<float>(out, [](float& value) { asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(value)); });
}

__global__ void saturate_fp64(float* out) {
  saturate<double>(out, [](double& value) { value = __fma_rn(value, value, value); });
}

__global__ void saturate_lsu(float* out) {
  __shared__ volatile float staged[kBlock];
  staged[threadIdx.x] = 1;
  saturate<float>(out, [](float& value) { value = staged[threadIdx.x]; });
}

__global__ void saturate_tensor(float* out) {
  const unsigned factor = threadIdx.x;
  float sums[4][4] = {};
#pragma unroll 8
  for (int turn = 0; turn < 512; ++turn) {
    for (auto& sum : sums) {
      asm volatile(
          "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, {%0,%1,%2,%3};"
          : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
          : "r"(factor));
    }
  }
  out[thread_index()] = sums[0][0] + sums[1][1] + sums[2][2] + sums[3][3];
}

SCENARIO(pipelines) {
  constexpr int kManyBlocks = 2048;
  const DeviceArray<float> out(kManyBlocks * kBlock);
  for (const auto kernel : {saturate_xu, saturate_fp64, saturate_lsu, saturate_tensor}) {
    kernel<<<kManyBlocks, kBlock>>>(out.data());
  }
  finish_kernels();
}
