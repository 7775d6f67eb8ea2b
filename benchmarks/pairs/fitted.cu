// The pairs that the model's constants were chosen by.
#include "pair.h"

constexpr const char* kSet = "fitted";

__global__ void transpose(Arrays a) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  a.out[x * kSide + y] = a.in[y * kSide + x];  // at fault: transpose
}
template <int kRow>
__device__ void through_tile(Arrays a) {
  __shared__ float tile[32][kRow];
  const int x = blockIdx.x * 32, y = blockIdx.y * 32;
  for (int j = threadIdx.y; j < 32; j += 8) tile[j][threadIdx.x] = a.in[(y + j) * kSide + x + threadIdx.x];
  __syncthreads();
  for (int j = threadIdx.y; j < 32; j += 8) {
    a.out[(x + j) * kSide + y + threadIdx.x] = tile[threadIdx.x][j];  // at fault: tile
  }
}
__global__ void transpose_fixed(Arrays a) { through_tile<33>(a); }
static const Pair transpose_pair(kSet, "transpose", "uncoalesced",
                                 LAUNCH(transpose, dim3(128, 512), dim3(32, 8)),
                                 LAUNCH(transpose_fixed, dim3(128, 128), dim3(32, 8)));

__global__ void one_field(Arrays a) {
  a.out[thread_index()] = 2 * a.in[8 * thread_index()];  // at fault: one_field
}
__global__ void one_field_fixed(Arrays a) { a.out[thread_index()] = 2 * a.in[thread_index()]; }
PAIR(one_field, uncoalesced, kN / kBlock, kBlock);

__global__ void row_sums(Arrays a) {
  float sum = 0;
  for (int k = 0; k < 128; ++k) sum += a.in[thread_index() * 128 + k];  // at fault: row_sums
  a.out[thread_index()] = sum;
}
__global__ void row_sums_fixed(Arrays a) {
  float sum = 0;
  for (int k = 0; k < 128; ++k) sum += a.in[k * thread_count() + thread_index()];
  a.out[thread_index()] = sum;
}
PAIR(row_sums, uncoalesced, 1024, kBlock);

__global__ void tile(Arrays a) { through_tile<32>(a); }
__global__ void tile_fixed(Arrays a) { through_tile<33>(a); }
PAIR(tile, bank_conflicts, dim3(128, 128), dim3(32, 8));

template <int kOfThread, int kOfSlot>
__device__ void smooth(Arrays a) {
  __shared__ float scratch[kBlock * 16];
  volatile float* own = scratch + threadIdx.x * kOfThread;
  for (int k = 0; k < 16; ++k) own[k * kOfSlot] = a.in[thread_index()] + k;
  float sum = 0;
  for (int k = 0; k < 128; ++k) sum += own[k % 16 * kOfSlot];  // at fault: scratch_rows
  a.out[thread_index()] = sum;
}
__global__ void scratch_rows(Arrays a) { smooth<16, 1>(a); }
__global__ void scratch_rows_fixed(Arrays a) { smooth<1, kBlock>(a); }
PAIR(scratch_rows, bank_conflicts, 4096, kBlock);

__device__ void by_case(Arrays a, int choice) {
  float v = a.in[thread_index()];
  // clang-format off
  switch (choice % 4) {
    case 0: for (int k = 0; k < 256; ++k) v = v * v + 0.1f; break;  // at fault: four_ways
    case 1: for (int k = 0; k < 256; ++k) v = v * 0.9f + 0.3f; break;  // at fault: four_ways
    case 2: for (int k = 0; k < 256; ++k) v = 0.4f - v * v; break;  // at fault: four_ways
    default: for (int k = 0; k < 256; ++k) v = v * 0.5f - 0.2f;  // at fault: four_ways
  }
  // clang-format on
  a.out[thread_index()] = v;
}
__global__ void four_ways(Arrays a) { by_case(a, threadIdx.x); }
__global__ void four_ways_fixed(Arrays a) { by_case(a, threadIdx.x / 32); }
PAIR(four_ways, divergence, kN / kBlock, kBlock);

__device__ void iterate(Arrays a, int key) {
  float v = a.in[thread_index()];
  for (int k = key % 16 == 0 ? 2000 : 20; k > 0; --k) v = v * v + 0.1f;  // at fault: uneven_loops
  a.out[thread_index()] = v;
}
__global__ void uneven_loops(Arrays a) { iterate(a, a.keys[thread_index()]); }
__global__ void uneven_loops_fixed(Arrays a) { iterate(a, a.keys[thread_index() / 32]); }
PAIR(uneven_loops, divergence, 16384, kBlock);

__global__ void indexed_array(Arrays a) {
  float values[32];
  const int turn = a.keys[0] % 2;
  for (int k = 0; k < 32; ++k) values[k] = a.in[thread_index()] * k;  // at fault: indexed_array
  float sum = 0;
  for (int k = 0; k < 64; ++k) sum = sum * 0.5f + values[(k + turn) % 32];  // at fault: indexed_array
  a.out[thread_index()] = sum;
}
__global__ void indexed_array_fixed(Arrays a) {
  float values[32];
  for (int k = 0; k < 32; ++k) values[k] = a.in[thread_index()] * k;
  float sum = 0;
  for (int k = 0; k < 64; ++k) sum = sum * 0.5f + values[k % 32];
  a.out[thread_index()] = sum;
}
PAIR(indexed_array, local_memory, 16384, kBlock);

__global__ void own_bins(Arrays a) {
  float bins[8] = {};
  for (int i = thread_index(); i < 2 * kN; i += thread_count())
    bins[a.keys[i] & 7] += 1;  // at fault: own_bins
  for (int k = 0; k < 8; ++k) a.out[k * thread_count() + thread_index()] = bins[k];
}
__global__ void own_bins_fixed(Arrays a) {
  float bins[8] = {};
  for (int i = thread_index(); i < 2 * kN; i += thread_count()) {
    for (int k = 0; k < 8; ++k) bins[k] += (a.keys[i] & 7) == k;
  }
  for (int k = 0; k < 8; ++k) a.out[k * thread_count() + thread_index()] = bins[k];
}
PAIR(own_bins, local_memory, 2048, kBlock);

__global__ void one_sum(Arrays a) {
  atomicAdd(a.out, a.in[thread_index()]);  // at fault: one_sum
}
__global__ void one_sum_fixed(Arrays a) {
  float v = a.in[thread_index()];
  for (int step = 16; step > 0; step /= 2) v += __shfl_down_sync(~0U, v, step);
  if (threadIdx.x % 32 == 0) atomicAdd(a.out, v);
}
PAIR(one_sum, atomic_contention, 2048, kBlock);

__global__ void histogram(Arrays a) {
  for (int i = thread_index(); i < kN / 4; i += thread_count()) {
    atomicAdd(reinterpret_cast<int*>(a.out) + a.keys[i] % 64, 1);  // at fault: histogram
  }
}
__global__ void histogram_fixed(Arrays a) {
  __shared__ int bins[64];
  if (threadIdx.x < 64) bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_index(); i < kN / 4; i += thread_count()) atomicAdd(bins + a.keys[i] % 64, 1);
  __syncthreads();
  if (threadIdx.x < 64) atomicAdd(reinterpret_cast<int*>(a.out) + threadIdx.x, bins[threadIdx.x]);
}
PAIR(histogram, atomic_contention, 1024, kBlock);

__device__ void few_blocks_body(Arrays a) {
  for (int i = thread_index(); i < kN / 4; i += thread_count()) a.out[i] = 2 * a.in[i] + 1;
}
SHAPES(few_blocks, small_grid, (16, kBlock), (4096, kBlock));

__device__ void few_computing_body(Arrays a) {
  for (int i = thread_index(); i < kN / 16; i += thread_count()) {
    float v = a.in[i];
    for (int k = 0; k < 512; ++k) v = v * v + 0.1f;
    a.out[i] = v;
  }
}
SHAPES(few_computing, small_grid, (32, 1024), (1024, 1024));

__device__ void greedy_shared_body(Arrays a) {
  for (int i = thread_index(); i < kN; i += thread_count()) a.out[i] = 2 * a.in[i] + 1;
}
SHAPES(greedy_shared, low_occupancy, (16384, 64, 48 << 10), (16384, 64));

__device__ void one_warp_blocks_body(Arrays a) {
  for (int i = thread_index(); i < kN / 4; i += thread_count()) a.out[i] = a.in[a.keys[i] % 4096] + 1;
}
SHAPES(one_warp_blocks, low_occupancy, (32768, 32, 24 << 10), (4096, kBlock));

template <class Real>
__device__ void polynomial(Arrays a) {
  float v = a.in[thread_index()];
  for (int k = 0; k < 32; ++k) v = v * Real(0.99) + Real(0.01);  // at fault: double_literals
  a.out[thread_index()] = v;
}
__global__ void double_literals(Arrays a) { polynomial<double>(a); }
__global__ void double_literals_fixed(Arrays a) { polynomial<float>(a); }
PAIR(double_literals, double_precision, kN / kBlock, kBlock);

template <class Real>
__device__ void waves(Arrays a) {
  const Real v = a.in[thread_index()];
  a.out[thread_index()] = pow(v, Real(1.7)) + exp(-v) * log(v + 1);  // at fault: double_functions
}
__global__ void double_functions(Arrays a) { waves<double>(a); }
__global__ void double_functions_fixed(Arrays a) { waves<float>(a); }
PAIR(double_functions, double_precision, kN / kBlock, kBlock);
