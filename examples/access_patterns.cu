// Strided against coalesced loads.
//
// The GPU fetches memory in sectors of 32 bytes. When the 32 threads of a warp read neighbouring floats,
// 4 sectors serve them all. With a stride of 2 the same floats take 8 sectors, and from a stride of 8 on
// each float takes its own: gld_efficiency falls from 100 to 50, 25 and 12.5.
//
//   warptally run -- access_patterns
//   warptally sweep -p n=1048576 -p stride=1,2,4,8 -o strides -- access_patterns {n} {stride}
#include "device_array.h"

constexpr int kBlock = 256;
constexpr int kLaunches = 10;
constexpr long kMostFloats = 1L << 30;

__global__ void coalesced(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i];
}

__global__ void strided(const float* in, float* out, int n, int stride) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i * stride];
}

// 0 unless `text` is a whole number from 1 to kMostFloats.
long parse_size(const char* text) {
  char* end = nullptr;
  const long value = std::strtol(text, &end, 10);
  return *end == '\0' && value > 0 && value <= kMostFloats ? value : 0;
}

int main(int argc, char** argv) {
  const bool side_by_side = argc == 1;
  const long n = argc == 3 ? parse_size(argv[1]) : 1 << 22;
  const long stride = argc == 3 ? parse_size(argv[2]) : 8;
  if ((argc != 1 && argc != 3) || n == 0 || stride == 0 || n * stride > kMostFloats) {
    std::fprintf(stderr, "usage: %s [N STRIDE], whole numbers with N * STRIDE from 1 to %ld\n", argv[0],
                 kMostFloats);
    return 2;
  }

  const DeviceArray<float> in(n * stride);
  const DeviceArray<float> out(n);
  const int blocks = (n + kBlock - 1) / kBlock;
  for (int launch = 0; launch < kLaunches; ++launch) {
    if (side_by_side) coalesced<<<blocks, kBlock>>>(in.data(), out.data(), n);
    strided<<<blocks, kBlock>>>(in.data(), out.data(), n, stride);
  }
  finish_kernels();
  std::printf("copied %ld floats with a stride of %ld\n", n, stride);
}
