// Warps that wait at barriers, and SMs that wait for a grid's last blocks.
#include "examples/device_array.h"
#include "pair.h"

constexpr const char* kSet = "causes";
constexpr int kWide = 1024;

constexpr int kScans = 8;
__global__ void stepwise_scan(Arrays a) {
  __shared__ float sums[kWide];
  float v = a.in[thread_index()];
  for (int scan = 0; scan < kScans; ++scan) {
    for (int step = 1; step < kWide; step *= 2) {
      sums[threadIdx.x] = v;
      __syncthreads();  // at fault: stepwise_scan
      if (threadIdx.x >= step) v += sums[threadIdx.x - step];
      __syncthreads();  // at fault: stepwise_scan
    }
    v *= 1.0f / kWide;
  }
  a.out[thread_index()] = v;
}
__device__ float scanned_in_warp(float v) {
  for (int step = 1; step < 32; step *= 2) {
    const float earlier = __shfl_up_sync(~0U, v, step);
    if (threadIdx.x % 32 >= step) v += earlier;
  }
  return v;
}
__global__ void stepwise_scan_fixed(Arrays a) {
  __shared__ float sums[kScans][32];
  const int warp = threadIdx.x / 32;
  float v = a.in[thread_index()];
  for (int scan = 0; scan < kScans; ++scan) {
    v = scanned_in_warp(v);
    if (threadIdx.x % 32 == 31) sums[scan][warp] = v;
    __syncthreads();
    if (warp == 0) sums[scan][threadIdx.x] = scanned_in_warp(sums[scan][threadIdx.x]);
    __syncthreads();
    if (warp > 0) v += sums[scan][warp - 1];
    v *= 1.0f / kWide;
  }
  a.out[thread_index()] = v;
}
PAIR(stepwise_scan, barrier, kN / 4 / kWide, kWide);

// Follows links through a table that fits L2. The salt keeps different walks apart.
__device__ unsigned followed(Arrays a, unsigned node, unsigned salt, int hops) {
#pragma unroll 1
  for (int hop = 0; hop < hops; ++hop) node = a.keys[(node + salt) % (1U << 20)];
  return node;
}

// A warp's steps differ in length, and its lanes exchange values with one another alone.
template <bool kWholeBlock>
__device__ void walk_and_mix(Arrays a) {
  __shared__ float values[2][512];
  const unsigned warp = thread_index() / 32;
  unsigned node = warp;
  float v = a.in[thread_index()];
  for (int step = 0; step < 96; ++step) {
    const int draw = node >> 20;
    node = followed(a, node, warp * 96 + step, 1 + draw * draw * draw / 128);
    values[step % 2][threadIdx.x] = v + draw;
    kWholeBlock ? __syncthreads() : __syncwarp();  // at fault: lockstep
    v = 0.5f * (v + values[step % 2][threadIdx.x ^ 1]);
  }
  a.out[thread_index()] = v;
}
__global__ void lockstep(Arrays a) { walk_and_mix<true>(a); }
__global__ void lockstep_fixed(Arrays a) { walk_and_mix<false>(a); }
PAIR(lockstep, barrier, 512, 512);

__global__ void lone_adder(Arrays a) {
  __shared__ float values[kWide], total;
  const float v = a.in[thread_index()];
  values[threadIdx.x] = v;
  __syncthreads();
  if (threadIdx.x == 0) {
    float sum = 0;
    for (int i = 0; i < kWide; ++i) sum += values[i];  // at fault: lone_adder
    total = sum;
  }
  __syncthreads();
  a.out[thread_index()] = v - total / kWide;
}
__device__ float summed_in_warp(float v) {
  for (int step = 16; step > 0; step /= 2) v += __shfl_xor_sync(~0U, v, step);
  return v;
}
__global__ void lone_adder_fixed(Arrays a) {
  __shared__ float sums[32];
  const float v = a.in[thread_index()], sum = summed_in_warp(v);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  a.out[thread_index()] = v - summed_in_warp(sums[threadIdx.x % 32]) / kWide;
}
PAIR(lone_adder, serial_section, kN / kWide, kWide);

template <int kWorkers>
__device__ void apply_table(Arrays a) {
  __shared__ float table[2 * kWide];
  const float v = a.in[thread_index()], rate = a.in[kN + blockIdx.x];
  if (threadIdx.x < kWorkers) {
#pragma unroll 1
    for (int i = threadIdx.x; i < 2 * kWide; i += kWorkers) {  // at fault: first_warp
      float entry = i;                                         // at fault: first_warp
      for (int k = 0; k < 48; ++k) entry = entry * rate + 1;   // at fault: first_warp
      table[i] = entry;                                        // at fault: first_warp
    }
  }
  __syncthreads();
  a.out[thread_index()] = v * table[threadIdx.x] + table[2 * kWide - 1 - threadIdx.x];
}
__global__ void first_warp(Arrays a) { apply_table<32>(a); }
__global__ void first_warp_fixed(Arrays a) { apply_table<kWide>(a); }
PAIR(first_warp, serial_section, kN / 4 / kWide, kWide);

// The blocks that the GPU holds at once.
static int wave_of(void (*kernel)(Arrays, int), int threads) {
  int device = 0, sms = 0, blocks = 0;
  REQUIRE_CUDA(cudaGetDevice(&device));
  REQUIRE_CUDA(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, device));
  REQUIRE_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0));
  return sms * blocks;
}
static int just_over(int wave) { return wave + (wave + 31) / 32; }

// The cells take so many registers that an SM holds one wide block.
__device__ __forceinline__ void turn_rings(Arrays a, int rings) {
  constexpr int kCells = 36;
  for (int ring = thread_index(); ring < rings; ring += thread_count()) {
    float cells[kCells];
#pragma unroll
    for (int k = 0; k < kCells; ++k) cells[k] = a.in[ring] + k;
#pragma unroll 4
    for (int round = 0; round < 64; ++round) {
#pragma unroll
      for (int k = 0; k < kCells; ++k) cells[k] = cells[(k + 1) % kCells] - 0.1f * cells[k];
    }
    a.out[ring] = cells[0];
  }
}
__global__ void __launch_bounds__(kWide, 1) extra_blocks(Arrays a, int rings) { turn_rings(a, rings); }
__global__ void extra_blocks_fixed(Arrays a, int rings) { turn_rings(a, rings); }
static void launch_rings(Arrays a, bool fixed) {
  static const int blocks = just_over(wave_of(extra_blocks, kWide)), rings = 16 * blocks * kWide;
  if (fixed) {
    extra_blocks_fixed<<<rings / kBlock, kBlock>>>(a, rings);
  } else {
    extra_blocks<<<blocks, kWide>>>(a, rings);
  }
}
static const Pair extra_blocks_pair(
    kSet, "extra_blocks", "tail_wave", [](Arrays a) { launch_rings(a, false); },
    [](Arrays a) { launch_rings(a, true); });

// A warp takes each walk, which lasts as long on an empty SM as on a full one.
__device__ void take_walks(Arrays a, int walks) {
  for (int walk = thread_index() / 32; walk < walks; walk += thread_count() / 32) {
    const unsigned end = followed(a, walk, walk, 32);
    if (threadIdx.x % 32 == 0) a.out[walk] = end;
  }
}
__global__ void late_walkers(Arrays a, int walks) { take_walks(a, walks); }
__global__ void late_walkers_fixed(Arrays a, int walks) { take_walks(a, walks); }
static void launch_walks(Arrays a, bool fixed) {
  static const int wave = wave_of(late_walkers, kBlock), walks = 32 * just_over(wave) * (kBlock / 32);
  if (fixed) {
    late_walkers_fixed<<<wave, kBlock>>>(a, walks);
  } else {
    late_walkers<<<just_over(wave), kBlock>>>(a, walks);
  }
}
static const Pair late_walkers_pair(
    kSet, "late_walkers", "tail_wave", [](Arrays a) { launch_walks(a, false); },
    [](Arrays a) { launch_walks(a, true); });
