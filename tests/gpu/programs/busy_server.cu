// Threads that launch, replay, copy and wait as fast as they can, until stdin is closed.
#include <atomic>
#include <chrono>
#include <thread>

#include "examples/device_array.h"
#include "scenario.h"

__global__ void increment(int* count) { ++*count; }

namespace {

using Clock = std::chrono::steady_clock;

struct Outcome {
  int wrong = 0;
  Clock::duration worst{};
};

void serve(bool by_graph, const std::atomic<bool>& is_over, std::atomic<int>& ready, Outcome& outcome) {
  const DeviceArray<int> count(1);
  cudaStream_t stream = nullptr;
  REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  REQUIRE_CUDA(cudaStreamSynchronize(nullptr));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  increment<<<1, 1, 0, stream>>>(count.data());
  REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
  REQUIRE_CUDA(cudaGraphInstantiate(&exec, graph));
  ++ready;
  for (int launched = 0, counted = 0; !is_over; outcome.wrong += counted != launched) {
    const auto began = Clock::now();
    for (int n = 0; n < 20; ++n, ++launched) {
      if (by_graph) {
        REQUIRE_CUDA(cudaGraphLaunch(exec, stream));
      } else {
        increment<<<1, 1, 0, stream>>>(count.data());
      }
    }
    REQUIRE_CUDA(cudaMemcpyAsync(&counted, count.data(), sizeof counted, cudaMemcpyDeviceToHost, stream));
    REQUIRE_CUDA(cudaStreamSynchronize(stream));
    outcome.worst = std::max(outcome.worst, Clock::now() - began);
  }
}

}  // namespace

// Of its eight threads, as many as the argument says replay a graph.
SCENARIO(busy_server) {
  std::vector<Outcome> outcomes(8);
  std::vector<std::thread> threads;
  std::atomic<bool> is_over = false;
  std::atomic<int> ready = 0;
  for (Outcome& outcome : outcomes) {
    const int number = threads.size();
    threads.emplace_back(serve, number < std::stoi(argument), std::ref(is_over), std::ref(ready),
                         std::ref(outcome));
    while (ready == number) std::this_thread::yield();
  }
  std::puts("ready");
  while (std::getchar() != EOF) {
  }
  is_over = true;
  for (std::thread& thread : threads) thread.join();
  for (const Outcome& outcome : outcomes)
    std::printf("%d %.3f\n", outcome.wrong, std::chrono::duration<double>(outcome.worst).count());
}
