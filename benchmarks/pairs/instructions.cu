// Arithmetic that takes many instructions, and calls of printf.
#include <cstdio>

#include "pair.h"

constexpr const char* kSet = "causes";

constexpr int kAxes = 8, kExtent = 8;
__constant__ int extents[kAxes] = {kExtent, kExtent, kExtent, kExtent, kExtent, kExtent, kExtent, kExtent};
__global__ void coordinates(Arrays a) {
  int rest = thread_index(), distance = 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    distance += rest % extents[axis];  // at fault: coordinates
    rest /= extents[axis];             // at fault: coordinates
  }
  a.out[thread_index()] = distance;
}
__global__ void coordinates_fixed(Arrays a) {
  unsigned rest = thread_index(), distance = 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    distance += rest % kExtent;
    rest /= kExtent;
  }
  a.out[thread_index()] = distance;
}
PAIR(coordinates, costly_arithmetic, kN / kBlock, kBlock);

__global__ void tone_curve(Arrays a) {
  float v = a.in[thread_index()];
  for (int pass = 0; pass < 4; ++pass) v = (sinf(powf(v, 0.45f)) + 0.1f) / 1.1f;  // at fault: tone_curve
  a.out[thread_index()] = v;
}
__global__ void tone_curve_fixed(Arrays a) {
  float v = a.in[thread_index()];
  for (int pass = 0; pass < 4; ++pass) v = (__sinf(__powf(v, 0.45f)) + 0.1f) * (1 / 1.1f);
  a.out[thread_index()] = v;
}
PAIR(tone_curve, costly_arithmetic, kN / kBlock, kBlock);

// The calls print nothing, as the standard output carries the times. About 2,000 threads make this one.
__global__ void warnings(Arrays a) {
  const float v = a.in[thread_index()];
  if (v < 1.0f / 2048) printf("%.0s", "too small");  // at fault: warnings
  a.out[thread_index()] = rsqrtf(v + 1e-3f);
}
__global__ void warnings_fixed(Arrays a) { a.out[thread_index()] = rsqrtf(a.in[thread_index()] + 1e-3f); }
PAIR(warnings, device_printf, kN / 4 / kBlock, kBlock);

template <bool kTraces>
__device__ void grow_population(Arrays a) {
  float v = a.in[thread_index()];
#pragma unroll 1
  for (int year = 0; year < 16; ++year) {
    for (int day = 0; day < 128; ++day) v = 2.9f * (v - v * v);
    if (kTraces && threadIdx.x == 0 && blockIdx.x % 8 == 0) {
      printf("%.0s", "a year has passed");  // at fault: progress
    }
  }
  a.out[thread_index()] = v;
}
__global__ void progress(Arrays a) { grow_population<true>(a); }
__global__ void progress_fixed(Arrays a) { grow_population<false>(a); }
PAIR(progress, device_printf, 512, kBlock);
