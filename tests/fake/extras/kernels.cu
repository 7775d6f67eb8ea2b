// Never run: the library reads their instructions and their lines.

#include <cooperative_groups.h>

#include <cstdio>

extern "C" __global__ void gather(const float* in, float* out) {
  const float value = in[2 * threadIdx.x];  // the load
  out[threadIdx.x] = value;                 // the store
}

extern "C" __global__ void mixed(float* data) {
  float value = data[threadIdx.x];
#pragma unroll
  for (int k = 0; k < 40; ++k) value = value * value + 0.25F;  // the floats
  data[threadIdx.x] = static_cast<float>(value * 0.3 + 0.1);   // the double
}

extern "C" __global__ void spin(const volatile int* flag) {
  while (*flag == 0) {
  }
}

namespace cub {
__global__ void scan(const volatile int* flag) {
  while (*flag == 0) {
  }
}
}  // namespace cub

namespace cub {
struct Flag {};
}  // namespace cub

__global__ void spin_on(const volatile int* flag, cub::Flag) {
  while (*flag == 0) {
  }
}

extern "C" __global__ void in_step(int* out) {
  cooperative_groups::this_grid().sync();
  *out = 1;
}

extern "C" __global__ void speaks(int number) { printf("%d\n", number); }

extern "C" __global__ void allocates(void** out) { *out = malloc(4); }

extern "C" __global__ void by_texture(cudaTextureObject_t texture, float* out) {
  out[threadIdx.x] = tex1Dfetch<float>(texture, static_cast<int>(threadIdx.x));
}

extern "C" __global__ void by_tma(const float* in, unsigned shared) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 64, [%0];" ::"r"(shared),
      "l"(in));
}

extern "C" __global__ void follower(const float* in, float* out) {
  cudaGridDependencySynchronize();
  *out = *in;
}

extern "C" __global__ void by_bytes(const char* in, int* out) { out[threadIdx.x] = in[32 * threadIdx.x]; }

extern "C" __global__ void either_memory(float* data, int near) {
  __shared__ float tile[32];
  tile[threadIdx.x] = 1;
  __syncthreads();
  data[threadIdx.x] = (near != 0 ? tile : data)[31 - threadIdx.x];
}
