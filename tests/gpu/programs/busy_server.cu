// Threads that launch, replay, copy and wait, until stdin is closed.
#include <atomic>
#include <chrono>
#include <thread>

#include "examples/device_array.h"
#include "scenario.h"

__global__ void increment(int* count) { ++*count; }
// A kernel of its own: whether `increment` has an efficiency must not depend on which threads run faster.
__global__ void increment_as_node(int* count) { ++*count; }

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kThreads = 8;

struct Outcome {
  int wrong = 0;
  Clock::duration worst{};
};

cudaGraphExec_t capture(cudaStream_t stream, int* count) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  increment_as_node<<<1, 1, 0, stream>>>(count);
  REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
  REQUIRE_CUDA(cudaGraphInstantiate(&exec, graph));
  REQUIRE_CUDA(cudaGraphDestroy(graph));
  return exec;
}

void serve(const std::string& way, const std::atomic<bool>& is_over, std::atomic<int>& ready,
           Outcome& outcome) {
  const DeviceArray<int> count(1);
  cudaStream_t stream = nullptr;
  REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  REQUIRE_CUDA(cudaStreamSynchronize(nullptr));
  cudaGraphExec_t exec = capture(stream, count.data());
  ++ready;
  while (ready != kThreads) std::this_thread::yield();
  for (int launched = 0, counted = 0; !is_over; outcome.wrong += counted != launched) {
    // Without a pause they starve any call that needs the driver to itself, even cudaStreamCreate.
    if (way != "flood") std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const auto began = Clock::now();
    if (way == "capture") {
      REQUIRE_CUDA(cudaGraphExecDestroy(exec));
      exec = capture(stream, count.data());
    }
    for (int n = 0; n < 20; ++n, ++launched) {
      if (way == "replay" || way == "capture") {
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

// The argument says what two of the threads do: launch, replay, or capture a new graph for each request.
// With `flood` all of them launch, and none pauses.
SCENARIO(busy_server) {
  std::vector<Outcome> outcomes(kThreads);
  std::vector<std::thread> threads;
  std::atomic<bool> is_over = false;
  std::atomic<int> ready = 0;
  for (Outcome& outcome : outcomes) {
    const int number = threads.size();
    threads.emplace_back(serve, number < 2 || argument == "flood" ? argument : "launch", std::ref(is_over),
                         std::ref(ready), std::ref(outcome));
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

// A capture stays open, with no call, until stdin is closed. Another thread launches meanwhile.
SCENARIO(quiet_capture) {
  const DeviceArray<int> counts(2);
  cudaStream_t streams[2];
  for (auto& stream : streams) REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  std::atomic<bool> is_over = false;
  increment<<<1, 1>>>(counts.data());
  finish_kernels();
  std::thread neighbour([&] {
    for (; !is_over; std::this_thread::sleep_for(std::chrono::milliseconds(1)))
      increment<<<1, 1, 0, streams[1]>>>(counts.data() + 1);
  });
  REQUIRE_CUDA(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeThreadLocal));
  increment<<<1, 1, 0, streams[0]>>>(counts.data());
  std::puts("ready");
  while (std::getchar() != EOF) {
  }
  cudaGraph_t graph = nullptr;
  std::puts(cudaStreamEndCapture(streams[0], &graph) == cudaSuccess ? "kept" : "broken");
  is_over = true;
  neighbour.join();
}
