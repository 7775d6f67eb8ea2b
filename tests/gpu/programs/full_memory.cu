// Programs that need all of the GPU's memory.
#include "scenario.h"
#include "tagged.h"

// It adds, so a replay that is not undone shows.
__global__ void accumulate(const float* in, float* out) { out[thread_index()] += in[2 * thread_index()]; }

namespace {

constexpr size_t kMegabyte = 1 << 20;

size_t free_bytes() {
  size_t free = 0, total = 0;
  REQUIRE_CUDA(cudaMemGetInfo(&free, &total));
  return free;
}

// Takes memory until that much is left or no more is to be had. Returns how much it got.
size_t fill_memory(size_t left) {
  size_t taken = 0;
  for (size_t piece = 4096 * kMegabyte; piece >= 2 * kMegabyte;) {
    void* memory = nullptr;
    const bool fits = left == 0 || free_bytes() >= piece + left;
    if (fits && cudaMalloc(&memory, piece) == cudaSuccess) {
      taken += piece;
    } else {
      piece /= 2;
    }
  }
  cudaGetLastError();
  return taken;
}

void accumulate_in(const TaggedArrays& arrays) {
  for (int round = 0; round < 4; ++round)
    accumulate<<<kBlocks, kBlock>>>(arrays.in.data(), arrays.out.data());
  print_result("accumulated", arrays.out);
}

}  // namespace

SCENARIO(launch_in_full_memory) {
  const TaggedArrays arrays;
  cudaFuncAttributes loaded;
  REQUIRE_CUDA(cudaFuncGetAttributes(&loaded, accumulate));
  fill_memory(32 * kMegabyte);
  accumulate_in(arrays);
}

// Prints on stderr how many megabytes it got after its first launches, and how many the driver still calls
// free.
SCENARIO(fill_after_launches) {
  const TaggedArrays arrays;
  accumulate_in(arrays);
  const size_t got = fill_memory(0);
  std::fprintf(stderr, "got %zu MB, left %zu\n", got / kMegabyte, free_bytes() / kMegabyte);
  accumulate_in(arrays);
}
