// Wasteful lines for --lines to find. test_lines.py knows them by the words in their comments.
#include "scenario.h"
#include "tagged.h"

__global__ void one_bad_line(const float* in, float* out) {
  const int i = thread_index();
  float sum = in[i];  // coalesced load
#pragma unroll 1
  for (int turn = 1; turn <= 4; ++turn) {
    sum += in[turn * kThreads + 8 * i];  // planted
  }
  out[i] = sum;  // coalesced store
}

__device__ __forceinline__ float every_fourth(const float* in, int i) {
  return __ldg(in + 4 * i);  // inlined
}

__global__ void through_helpers(const float* in, float* out) {
  const float value = every_fourth(in, thread_index());
  atomicAdd(out + 2 * thread_index(), value);  // atomic
}

__global__ void each_cause(const float* in, float* out) {
  const int i = thread_index();
  const int lane = threadIdx.x % 32;
  float sum = in[i + 1];             // misaligned
  sum += in[i - lane];               // broadcast
  sum += in[8 * (lane * lane + i)];  // scattered
  if (lane == 0) out[i] = sum;       // few_lanes
  out[kThreads + i] = sum;
}

// One load and one store of each width.
__global__ void each_width(const float* in, float* out) {
  const auto copy = [&](auto type, int slot) {
    const int i = thread_index();
    reinterpret_cast<decltype(type)*>(out + slot * kThreads)[i] =
        reinterpret_cast<const decltype(type)*>(in)[i];
  };
  copy(char(), 0);
  copy(short(), 1);
  copy(float(), 2);
  copy(double(), 3);
  copy(float4(), 5);
}

SCENARIO(planted) {
  const DeviceArray<float> in(ascending(16 * kThreads));
  const DeviceArray<float> out(2 * kThreads);
  for (const auto kernel : {through_helpers, one_bad_line, each_cause}) {
    kernel<<<kBlocks, kBlock>>>(in.data(), out.data());
  }
  print_result("planted", out);
}

SCENARIO(widths) {
  const DeviceArray<float> in(4 * kThreads);
  const DeviceArray<float> out(9 * kThreads);
  each_width<<<kBlocks, kBlock>>>(in.data(), out.data());
  finish_kernels();
}
