// A naive against a tiled matrix transpose.
//
// The naive one reads rows and writes columns, so each thread's store lands in a sector of its own:
// gst_efficiency is 12.5. The tiled one turns each tile round in shared memory and writes rows: 100.
//
//   warptally run -- transpose both
//   warptally run -o naive.jsonl -- transpose naive
//   warptally run -o tiled.jsonl -- transpose tiled
//   warptally check naive.jsonl --min gst_efficiency=80
//   warptally diff naive.jsonl tiled.jsonl
#include <numeric>
#include <string>

#include "device_array.h"

constexpr int kSide = 2048;
constexpr int kTile = 32;
constexpr int kRowsPerPass = 8;
constexpr int kLaunches = 10;

__device__ void naive(const float* in, float* out) {
  const int column = blockIdx.x * kTile + threadIdx.x;
  for (int y = threadIdx.y; y < kTile; y += kRowsPerPass) {
    const int row = blockIdx.y * kTile + y;
    out[column * kSide + row] = in[row * kSide + column];
  }
}

__device__ void tiled(const float* in, float* out) {
  __shared__ float tile[kTile][kTile + 1];  // the extra column spreads a tile's column over all the banks
  const int left = blockIdx.x * kTile;
  const int top = blockIdx.y * kTile;
  for (int y = threadIdx.y; y < kTile; y += kRowsPerPass) {
    tile[y][threadIdx.x] = in[(top + y) * kSide + left + threadIdx.x];
  }
  __syncthreads();
  for (int y = threadIdx.y; y < kTile; y += kRowsPerPass) {
    out[(left + y) * kSide + top + threadIdx.x] = tile[threadIdx.x][y];
  }
}

// Side by side, each method is a kernel of its own.
__global__ void transpose_naive(const float* in, float* out) { naive(in, out); }
__global__ void transpose_tiled(const float* in, float* out) { tiled(in, out); }

// One at a time, they share a name, as a kernel does before and after you mend it. `diff` pairs them by it.
__global__ void transpose(const float* in, float* out, bool use_tiles) {
  use_tiles ? tiled(in, out) : naive(in, out);
}

bool is_transposed(const std::vector<float>& matrix, const std::vector<float>& result) {
  for (int row = 0; row < kSide; ++row) {
    for (int column = 0; column < kSide; ++column) {
      if (result[column * kSide + row] != matrix[row * kSide + column]) return false;
    }
  }
  return true;
}

int main(int argc, char** argv) {
  const std::string method = argc > 1 ? argv[1] : "both";
  if (argc > 2 || (method != "naive" && method != "tiled" && method != "both")) {
    std::fprintf(stderr, "usage: %s [naive|tiled|both]\n", argv[0]);
    return 2;
  }

  std::vector<float> matrix(kSide * kSide);
  std::iota(matrix.begin(), matrix.end(), 0.0f);
  const DeviceArray<float> in(matrix);
  const DeviceArray<float> out(matrix.size());
  const dim3 grid(kSide / kTile, kSide / kTile);
  const dim3 block(kTile, kRowsPerPass);
  for (int launch = 0; launch < kLaunches; ++launch) {
    if (method == "both") {
      transpose_naive<<<grid, block>>>(in.data(), out.data());
      transpose_tiled<<<grid, block>>>(in.data(), out.data());
    } else {
      transpose<<<grid, block>>>(in.data(), out.data(), method == "tiled");
    }
  }
  finish_kernels();

  const bool right = is_transposed(matrix, out.to_host());
  std::printf("the transpose of %d by %d is %s\n", kSide, kSide, right ? "right" : "WRONG");
  return right ? 0 : 1;
}
