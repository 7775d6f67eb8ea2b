// The bodies that debug_build.cu compiles with -G, and debug_build_fixed.cu without.
#pragma once

#include "pair.h"

constexpr int kImageSide = 2048;

__global__ void debug_blur(Arrays a);
__global__ void debug_hash(Arrays a);

__device__ inline int within_image(int i) { return min(max(i, 0), kImageSide - 1); }
__device__ inline void blur_image(Arrays a) {
  const int row = thread_index() / kImageSide, column = thread_index() % kImageSide;
  float sum = 0;
  for (int y = row - 1; y <= row + 1; ++y) {
    for (int x = column - 1; x <= column + 1; ++x)
      sum += a.in[within_image(y) * kImageSide + within_image(x)];
  }
  a.out[thread_index()] = sum * (1.0f / 9);
}

__device__ inline unsigned rotated(unsigned bits, int by) { return bits << by | bits >> (32 - by); }
__device__ inline void hash_key(Arrays a) {
  unsigned left = a.keys[thread_index()], right = thread_index();
  for (int round = 0; round < 64; ++round) {
    left += right + round;
    right = rotated(right, 11) ^ left;
  }
  a.out[thread_index()] = right;
}
