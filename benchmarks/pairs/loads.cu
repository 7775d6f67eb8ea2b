// Loads that are too narrow, and values that are loaded again and again.
#include "pair.h"

constexpr const char* kSet = "causes";

constexpr int kBytes = 4 * kN;
__global__ void negative(Arrays a) {
  const auto* in = reinterpret_cast<const unsigned char*>(a.keys);
  auto* out = reinterpret_cast<unsigned char*>(a.out);
  out[thread_index()] = ~in[thread_index()];  // at fault: negative
}
__global__ void negative_fixed(Arrays a) {
  const uint4 v = reinterpret_cast<const uint4*>(a.keys)[thread_index()];
  reinterpret_cast<uint4*>(a.out)[thread_index()] = {~v.x, ~v.y, ~v.z, ~v.w};
}
static const Pair negative_pair(kSet, "negative", "narrow_access", LAUNCH(negative, kBytes / kBlock, kBlock),
                                LAUNCH(negative_fixed, kBytes / 16 / kBlock, kBlock));

constexpr int kSamples = 8 * kN;
__global__ void loudest(Arrays a) {
  const auto* samples = reinterpret_cast<const unsigned short*>(a.keys);
  unsigned peak = 0;
#pragma unroll 1
  for (int i = thread_index(); i < kSamples; i += thread_count()) {
    peak = max(peak, unsigned{samples[i]});  // at fault: loudest
  }
  a.out[thread_index()] = peak;
}
__global__ void loudest_fixed(Arrays a) {
  unsigned peaks = 0;
#pragma unroll 1
  for (int i = thread_index(); i < kSamples / 8; i += thread_count()) {
    const uint4 v = reinterpret_cast<const uint4*>(a.keys)[i];
    peaks = __vmaxu2(peaks, __vmaxu2(__vmaxu2(v.x, v.y), __vmaxu2(v.z, v.w)));
  }
  a.out[thread_index()] = max(peaks >> 16, peaks & 0xffff);
}
PAIR(loudest, narrow_access, 1024, kBlock);

constexpr int kTaps = 64;
constexpr int kFiltered = kN / 2;
__global__ void long_filter(Arrays a) {
  const float *signal = a.in + thread_index(), *taps = a.in + kN;
  float sum = 0;
#pragma unroll 16
  for (int k = 0; k < kTaps; ++k) sum += signal[k] * taps[k];  // at fault: long_filter
  a.out[thread_index()] = sum;
}
__global__ void long_filter_fixed(Arrays a) {
  const auto* signal = reinterpret_cast<const float4*>(a.in) + thread_index();
  const auto* taps = reinterpret_cast<const float4*>(a.in + kN);
  float4 sum = {}, v = signal[0];
#pragma unroll 4
  for (int k = 0; k < kTaps / 4; ++k) {
    const float4 next = signal[k + 1], tap = taps[k];
    sum.x = sum.x + v.x * tap.x + v.y * tap.y + v.z * tap.z + v.w * tap.w;
    sum.y = sum.y + v.y * tap.x + v.z * tap.y + v.w * tap.z + next.x * tap.w;
    sum.z = sum.z + v.z * tap.x + v.w * tap.y + next.x * tap.z + next.y * tap.w;
    sum.w = sum.w + v.w * tap.x + next.x * tap.y + next.y * tap.z + next.z * tap.w;
    v = next;
  }
  reinterpret_cast<float4*>(a.out)[thread_index()] = sum;
}
static const Pair long_filter_pair(kSet, "long_filter", "missing_reuse",
                                   LAUNCH(long_filter, kFiltered / kBlock, kBlock),
                                   LAUNCH(long_filter_fixed, kFiltered / 4 / kBlock, kBlock));

// Each thread of 16 by 16 computes kEach by kEach cells of the product.
constexpr int kOuter = 2048, kInner = 512, kDepth = 64;
template <int kEach>
__device__ void multiply_tiles(Arrays a) {
  constexpr int kTile = 16 * kEach;
  __shared__ float left[kTile][kDepth + 4], right[kDepth][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sums[kEach][kEach] = {};
  for (int first = 0; first < kInner; first += kDepth) {
    for (int i = 0; i < kTile; i += 16) {
      for (int k = 0; k < kDepth; k += 16) {
        left[y + i][x + k] = a.in[(row + i) * kInner + first + x + k];
        right[y + k][x + i] = a.in[kN + (first + y + k) * kOuter + column + i];
      }
    }
    __syncthreads();
#pragma unroll 16
    for (int k = 0; k < kDepth; ++k) {
      for (int i = 0; i < kEach; ++i) {
        for (int j = 0; j < kEach; ++j) {
          sums[i][j] += left[y + 16 * i][k] * right[k][x + 16 * j];  // at fault: one_cell_each
        }
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < kEach; ++i) {
    for (int j = 0; j < kEach; ++j) a.out[(row + 16 * i) * kOuter + column + 16 * j] = sums[i][j];
  }
}
__global__ void one_cell_each(Arrays a) { multiply_tiles<1>(a); }
__global__ void one_cell_each_fixed(Arrays a) { multiply_tiles<4>(a); }
static const Pair one_cell_each_pair(kSet, "one_cell_each", "missing_reuse",
                                     LAUNCH(one_cell_each, dim3(kOuter / 16, kOuter / 16), dim3(16, 16)),
                                     LAUNCH(one_cell_each_fixed, dim3(kOuter / 64, kOuter / 64),
                                            dim3(16, 16)));
