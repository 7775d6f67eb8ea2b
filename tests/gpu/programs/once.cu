// Kernels that run once and change memory in place, so that a careless repeat would show.
#include <cooperative_groups.h>
#include <poll.h>

#include <cstdio>
#include <thread>

#include "scenario.h"
#include "tagged.h"

constexpr int kWords = 1 << 22;
constexpr int kWordBlocks = kWords / kBlock;

#define STEP_KERNEL(name) \
  __global__ void name(unsigned* words) { words[thread_index()] = 3 * words[thread_index()] + 1; }
STEP_KERNEL(in_device_memory)
STEP_KERNEL(in_a_pool)
STEP_KERNEL(in_a_symbol)
STEP_KERNEL(in_host_memory)
STEP_KERNEL(beside_a_thread)

__device__ unsigned symbol_words[kWords];

__global__ void by_atomics(unsigned* words) { atomicAdd(words + thread_index(), 7); }

__global__ void as_one_grid(unsigned* words) {
  const auto grid = cooperative_groups::this_grid();
  for (size_t i = grid.thread_rank(); i < kWords; i += grid.size()) words[i] += 2;
  grid.sync();
  for (size_t i = grid.thread_rank(); i < kWords; i += grid.size()) words[i * 33 % kWords] *= 5;
}

__global__ void with_printf(unsigned* words) {
  if (++words[thread_index()] != 0 && thread_index() == 0) printf("from the device\n");
}

__global__ void with_malloc(unsigned* words) {
  words[thread_index()] += thread_index() != 0 || malloc(5 << 20) != nullptr;  // the heap holds one
}

namespace {

void print_sum(const char* name, const unsigned* words) {
  finish_kernels();
  std::vector<unsigned> copy(kWords);
  REQUIRE_CUDA(cudaMemcpy(copy.data(), words, sizeof(unsigned) * kWords, cudaMemcpyDefault));
  unsigned long long sum = 0;
  for (const unsigned word : copy) sum += word;
  std::printf("%s %llu\n", name, sum);
}

void step(const char* name, void (*kernel)(unsigned*), unsigned* words, int launches = 1) {
  for (int launch = 0; launch < launches; ++launch) kernel<<<kWordBlocks, kBlock>>>(words);
  print_sum(name, words);
}

}  // namespace

SCENARIO(in_place) {
  const DeviceArray<unsigned> array(kWords);
  unsigned* words = array.data();
  step("device", in_device_memory, words);
  step("atomics", by_atomics, words);
  void* arguments[] = {&words};
  REQUIRE_CUDA(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(as_one_grid), 16, kBlock, arguments));
  print_sum("grid", words);
  step("printf", with_printf, words);
  step("malloc", with_malloc, words);
  REQUIRE_CUDA(cudaMallocAsync(&words, sizeof(unsigned) * kWords, nullptr));
  REQUIRE_CUDA(cudaMemsetAsync(words, 0, sizeof(unsigned) * kWords));
  step("pool", in_a_pool, words);
  REQUIRE_CUDA(cudaGetSymbolAddress(reinterpret_cast<void**>(&words), symbol_words));
  step("symbol", in_a_symbol, words);
  REQUIRE_CUDA(cudaHostAlloc(&words, sizeof(unsigned) * kWords, cudaHostAllocMapped));
  std::fill_n(words, kWords, 0);
  step("host", in_host_memory, words);
}

SCENARIO(across_a_reset) {
  step("before", in_device_memory, DeviceArray<unsigned>(kWords).data());
  REQUIRE_CUDA(cudaDeviceReset());
  const DeviceArray<unsigned> array(kWords);
  step("atomics", by_atomics, array.data());
  step("after", in_device_memory, array.data(), 6);
}

// `second_thread=N` launches N times, after another thread has used the GPU.
SCENARIO(second_thread) {
  const DeviceArray<unsigned> array(kWords);
  std::thread([&] { REQUIRE_CUDA(cudaMemset(array.data(), 0, sizeof(unsigned))); }).join();
  step("thread", beside_a_thread, array.data(), std::stoi(argument));
}

__device__ __forceinline__ float far_load(const float* in, int i) {
  return in[8 * i];  // the far load
}

__global__ void waits_for_a_load(const float* in, float* out) {
  const float value = far_load(in, thread_index());  // its call
  const float square = value * value;                // its use
  out[thread_index()] = square;
}

__global__ void waits_at_a_barrier(float* out) {
  __shared__ float shared;
  float value = out[blockIdx.x];
  for (int i = 0; threadIdx.x == 0 && i < 4000; ++i) shared = value = fmaf(value, value, 0.25f);
  __syncthreads();  // the barrier
  out[thread_index()] = shared;
}

namespace {

void launch_waits(cudaStream_t stream, const float* in, float* out) {
  waits_for_a_load<<<kWordBlocks, kBlock, 0, stream>>>(in, out);
  waits_at_a_barrier<<<1024, kBlock, 0, stream>>>(out);
}

cudaGraphExec_t capture_waits(cudaStream_t stream, const float* in, float* out) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch_waits(stream, in, out);
  REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
  REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph));
  return executable;
}

bool is_stdin_open() {
  pollfd input{0, POLLIN};
  return poll(&input, 1, 0) == 0;
}

}  // namespace

// `known_waits=graph` replays them in a graph.
SCENARIO(known_waits) {
  const DeviceArray<float> in(8 * kWords), out(kWords);
  const cudaStream_t stream = new_stream();
  finish_kernels();
  if (argument == "graph") {
    const cudaGraphExec_t graph = capture_waits(stream, in.data(), out.data());
    for (int replay = 0; replay < 5; ++replay) REQUIRE_CUDA(cudaGraphLaunch(graph, stream));
  } else {
    launch_waits(stream, in.data(), out.data());
  }
  finish_kernels();
}

// Launches the two, or with `served=graph` replays them and also launches the first, until stdin is closed.
SCENARIO(served) {
  const DeviceArray<float> in(8 * kWords), out(kWords);
  const cudaStream_t stream = new_stream();
  finish_kernels();
  const cudaGraphExec_t graph = argument == "graph" ? capture_waits(stream, in.data(), out.data()) : nullptr;
  for (int round = 0; round < 3 || is_stdin_open(); ++round) {
    if (graph != nullptr) {
      REQUIRE_CUDA(cudaGraphLaunch(graph, stream));
      waits_for_a_load<<<kWordBlocks, kBlock, 0, stream>>>(in.data(), out.data());
    } else {
      launch_waits(stream, in.data(), out.data());
    }
    REQUIRE_CUDA(cudaStreamSynchronize(stream));
    if (round == 2) std::puts("ready");
  }
}
