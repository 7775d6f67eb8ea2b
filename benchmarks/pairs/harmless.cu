// Kernels that look wasteful and are not, or that are at a limit of the GPU.
#include "pair.h"

__global__ void plain_copy(Arrays a) {
  reinterpret_cast<float4*>(a.out)[thread_index()] = reinterpret_cast<const float4*>(a.in)[thread_index()];
}
HARMLESS(plain_copy, kN / kBlock, kBlock);

__global__ void every_field(Arrays a) {
  const float* own = a.in + 4 * thread_index();
  a.out[thread_index()] = own[0] + own[1] * own[2] + own[3];
}
HARMLESS(every_field, kN / kBlock, kBlock);

// These two load four elements before they store one. With one at a time, they would not fill an H200's DRAM.
__global__ void off_by_one(Arrays a) {
  float v[4];
  for (int k = 0; k < 4; ++k) v[k] = a.in[k * kN + thread_index() + 1];
  for (int k = 0; k < 4; ++k) a.out[k * kN + thread_index()] = v[k];
}
HARMLESS(off_by_one, kN / kBlock, kBlock);

__global__ void small_table(Arrays a) {
  float v[4];
  for (int k = 0; k < 4; ++k) v[k] = a.in[k * kN + thread_index()] * a.in[thread_index() / 8 % 4 * 8];
  for (int k = 0; k < 4; ++k) a.out[k * kN + thread_index()] = v[k];
}
HARMLESS(small_table, kN / kBlock, kBlock);

__global__ void arithmetic(Arrays a) {
  float v = a.in[2 * thread_index()];
  for (int k = 0; k < 1024; ++k) v = v * v + 0.1f;
  a.out[thread_index()] = v;
}
HARMLESS(arithmetic, 16384, kBlock);

__global__ void sum_by_blocks(Arrays a) {
  __shared__ float sums[kBlock];
  float sum = 0;
  for (int i = thread_index(); i < 8 * kN; i += thread_count()) sum += a.in[i];
  sums[threadIdx.x] = sum;
  for (int step = 1; step < kBlock; step *= 2) {
    __syncthreads();
    if (const int at = 2 * step * threadIdx.x; at < kBlock) sums[at] += sums[at + step];
  }
  if (threadIdx.x == 0) atomicAdd(a.out, sums[0]);
}
HARMLESS(sum_by_blocks, 4096, kBlock);

__global__ void streamed_doubles(Arrays a) {
  const double2 v = reinterpret_cast<const double2*>(a.in)[thread_index()];
  reinterpret_cast<double2*>(a.out)[thread_index()] = {v.x * 1.5 + v.y, v.y * 1.5 - v.x};
}
HARMLESS(streamed_doubles, kN / kBlock, kBlock);
