// Programs whose launches of one kernel differ, so that no single one tells the whole run's efficiency.
#include <atomic>
#include <thread>
#include <vector>

#include "scenario.h"
#include "tagged.h"

constexpr int kMostBlocks = 4096;

__global__ void gather(const float* in, float* out, int stride) {
  const int i = thread_index();
  out[i] = in[i * stride];
}

struct Gathers {
  DeviceArray<float> in{8 * kMostBlocks * kBlock};
  DeviceArray<float> out{kMostBlocks * kBlock};

  ~Gathers() { finish_kernels(); }
  void launch(int stride, int blocks = kMostBlocks) const {
    gather<<<blocks, kBlock>>>(in.data(), out.data(), stride);
  }
};

// `period=181` takes the strides 1, 8 and 1 in turn.
SCENARIO(period) {
  const Gathers gathers;
  for (size_t launch = 0; launch < 3000; ++launch) gathers.launch(argument[launch % argument.size()] - '0');
}

SCENARIO(skewed_shapes) {
  const Gathers gathers;
  for (int blocks = 1; blocks <= 200; ++blocks) gathers.launch(1, blocks);
  for (int launch = 0; launch < 3000; ++launch) gathers.launch(8, 256);
}

SCENARIO(late_change) {
  const Gathers gathers;
  for (int request = 0; request < 40000; ++request) {
    gathers.launch(request < 30000 ? 1 : 8);
    finish_kernels();
  }
}

__global__ void seldom(float* out) { out[thread_index()] = 1; }

// A few seconds of launches, whose kernel takes longer in the last half. The GPU is never idle.
SCENARIO(past_the_first_window) {
  const Gathers gathers;
  for (int launch = 0; launch < 400000; ++launch) {
    gathers.launch(launch < 200000 ? 1 : 8);
    if (launch % 100 == 0) seldom<<<kMostBlocks, kBlock>>>(gathers.out.data());
  }
}

__global__ void dawdle(long long cycles) {
  for (const long long began = clock64(); clock64() - began < cycles;) continue;
}

// Three launches of 150,000 take most of the time.
SCENARIO(rarely_slow) {
  for (int launch = 1; launch <= 150000; ++launch) dawdle<<<1, 1>>>(launch % 45000 == 0 ? 300'000'000 : 0);
  finish_kernels();
}

// A new kernel comes after threads have launched at once for long.
SCENARIO(busy_threads) {
  const Gathers gathers;
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads.emplace_back([&] {
      for (int launch = 0; launch < 50000; ++launch)
        gather<<<1, kBlock, 0, cudaStreamPerThread>>>(gathers.in.data(), gathers.out.data(), 1);
      require(cudaStreamSynchronize(cudaStreamPerThread), "cudaStreamSynchronize");
    });
  }
  for (std::thread& thread : threads) thread.join();
  seldom<<<1, kBlock>>>(gathers.out.data());
}

// One thread clears and copies memory without pause, while another launches.
SCENARIO(beside_memsets) {
  const Gathers gathers;
  const DeviceArray<char> bytes(1 << 21);
  std::atomic<bool> is_over = false;
  std::thread other([&] {
    for (int round = 0; !is_over; ++round) {
      const size_t size = size_t{4} << round % 18;
      REQUIRE_CUDA(cudaMemsetAsync(bytes.data() + round % 2, 0, size, cudaStreamPerThread));
      REQUIRE_CUDA(cudaMemcpyAsync(bytes.data() + (1 << 20), bytes.data(), size, cudaMemcpyDefault,
                                   cudaStreamPerThread));
      if (round % 8 == 0) REQUIRE_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
    }
  });
  for (int launch = 0; launch < 600; ++launch)
    gather<<<1, kBlock>>>(gathers.in.data(), gathers.out.data(), 1);
  is_over = true;
  other.join();
  finish_kernels();
}
