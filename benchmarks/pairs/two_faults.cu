// Kernels with two faults, on different units. The fixed side has neither.
#include "pair.h"

constexpr const char* kSet = "double";

template <class Real, int kStride>
__device__ void cool_down(Arrays a) {
  float heat = a.in[thread_index() * kStride];                                  // at fault: cooling
  for (int step = 0; step < 20; ++step) heat = heat * Real(0.97) + Real(0.01);  // at fault: cooling
  a.out[thread_index()] = heat;
}
__global__ void cooling(Arrays a) { cool_down<double, 8>(a); }
__global__ void cooling_fixed(Arrays a) { cool_down<float, 1>(a); }
static const Pair cooling_pair(kSet, "cooling", "uncoalesced+double_precision",
                               LAUNCH(cooling, kN / kBlock, kBlock),
                               LAUNCH(cooling_fixed, kN / kBlock, kBlock));

template <bool kFixed>
__device__ void sum_likelihoods(Arrays a) {
  __shared__ float rows[32][32 + kFixed];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  for (int k = 0; k < 32; k += 8) rows[warp + k][lane] = a.in[blockIdx.x * 1024 + k * 32 + threadIdx.x];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 32; k += 4) {
    const float p = rows[lane][(warp + k) % 32];  // at fault: likelihoods
    if constexpr (kFixed) {
      sum += __powf(p, 2.2f) * __powf(1 - p, 0.45f);
    } else {
      sum += powf(p, 2.2f) * powf(1 - p, 0.45f);  // at fault: likelihoods
    }
  }
  a.out[thread_index()] = sum;
}
__global__ void likelihoods(Arrays a) { sum_likelihoods<false>(a); }
__global__ void likelihoods_fixed(Arrays a) { sum_likelihoods<true>(a); }
static const Pair likelihoods_pair(kSet, "likelihoods", "bank_conflicts+costly_arithmetic",
                                   LAUNCH(likelihoods, kN / 1024, kBlock),
                                   LAUNCH(likelihoods_fixed, kN / 1024, kBlock));

constexpr int kBytes = 4 * kN;
__global__ void count_lines(Arrays a) {
  const char letter = reinterpret_cast<const char*>(a.keys)[thread_index()];  // at fault: count_lines
  if (letter == '\n') atomicAdd(a.out, 1.0f);                                 // at fault: count_lines
}
__device__ int line_ends(unsigned letters) { return __popc(__vcmpeq4(letters, '\n' * 0x01010101U)) / 8; }
__global__ void count_lines_fixed(Arrays a) {
  int count = 0;
  for (int i = thread_index(); i < kBytes / 16; i += thread_count()) {
    const uint4 v = reinterpret_cast<const uint4*>(a.keys)[i];
    count += line_ends(v.x) + line_ends(v.y) + line_ends(v.z) + line_ends(v.w);
  }
  for (int step = 16; step > 0; step /= 2) count += __shfl_down_sync(~0U, count, step);
  if (threadIdx.x % 32 == 0) atomicAdd(a.out, static_cast<float>(count));
}
static const Pair count_lines_pair(kSet, "count_lines", "narrow_access+atomic_contention",
                                   LAUNCH(count_lines, kBytes / kBlock, kBlock),
                                   LAUNCH(count_lines_fixed, 1024, kBlock));
