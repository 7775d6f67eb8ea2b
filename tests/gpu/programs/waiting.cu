// Kernels that wait for each other, or for the host. Each gives up in time, so that none can hang the GPU.
#include <cooperative_groups.h>
#include <poll.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "scenario.h"
#include "tagged.h"

constexpr uint64_t kPatienceNs = 4'000'000'000;

__device__ void raise_and_wait(volatile int* own, const volatile int* awaited, float* met) {
  *own = 1;
  __threadfence_system();
  const uint64_t start = now_ns();
  while (*awaited == 0 && now_ns() - start < kPatienceNs) __nanosleep(1000);
  *met = *awaited;
}

#define WAITING_KERNEL(name) \
  __global__ void name(int* own, const int* awaited, float* met) { raise_and_wait(own, awaited, met); }

WAITING_KERNEL(first_partner)
WAITING_KERNEL(second_partner)
WAITING_KERNEL(ncclDevKernel_Send)
WAITING_KERNEL(ncclDevKernel_Recv)
WAITING_KERNEL(waits_for_host)
TAGGED_KERNEL(beside_waiter)
TAGGED_KERNEL(after_waiting)
TAGGED_KERNEL(behind_gate)

namespace {

using WaitingKernel = void (*)(int*, const int*, float*);

// CUDA loads a kernel at its first launch, and that may wait for the running ones.
template <typename Kernel>
void load_now(Kernel kernel) {
  cudaFuncAttributes attributes;
  REQUIRE_CUDA(cudaFuncGetAttributes(&attributes, kernel));
}

void meet(const char* name, WaitingKernel first, WaitingKernel second) {
  const DeviceArray<int> flags(2);
  const DeviceArray<float> met(2);
  const cudaStream_t streams[] = {new_stream(), new_stream()};
  load_now(first);
  load_now(second);
  finish_kernels();
  first<<<1, 1, 0, streams[0]>>>(flags.data(), flags.data() + 1, met.data());
  second<<<1, 1, 0, streams[1]>>>(flags.data() + 1, flags.data(), met.data() + 1);
  finish_kernels();
  std::printf("%s %s\n", name, met.to_host() == std::vector<float>{1, 1} ? "met" : "gave up");
}

}  // namespace

SCENARIO(partners) { meet("partners", first_partner, second_partner); }

SCENARIO(communicators) { meet("communicators", ncclDevKernel_Send, ncclDevKernel_Recv); }

// The host answers only after it has launched another kernel. The waiter runs twice, because having
// finished once does not make it safe to wait for.
SCENARIO(host_answers) {
  const TaggedArrays arrays;
  const DeviceArray<float> met(1);
  const cudaStream_t streams[] = {new_stream(), new_stream()};
  int* flags = nullptr;
  REQUIRE_CUDA(cudaHostAlloc(&flags, 2 * sizeof(int), cudaHostAllocMapped));
  volatile int& answer = flags[1];
  load_now(waits_for_host);
  load_now(beside_waiter);

  for (int round = 1; round <= 2; ++round) {
    answer = 0;
    finish_kernels();
    waits_for_host<<<1, 1, 0, streams[0]>>>(flags, flags + 1, met.data());
    // A new shape each round, which sampling picks.
    beside_waiter<<<round, kBlock, 0, streams[1]>>>(arrays.in.data(), arrays.out.data(), round);
    answer = 1;
    finish_kernels();
    std::printf("host %s\n", met.to_host()[0] == 1 ? "met" : "gave up");
  }
  arrays.launch(after_waiting, 3);
  finish_kernels();
  REQUIRE_CUDA(cudaFreeHost(flags));
}

// A kernel, or with `=graph` a graph's first replay, waits for the host. That launches until stdin is closed.
SCENARIO(answers_at_the_end) {
  const TaggedArrays arrays;
  const DeviceArray<float> met(1);
  const cudaStream_t streams[] = {new_stream(), new_stream()};
  int* flags = nullptr;
  REQUIRE_CUDA(cudaHostAlloc(&flags, 2 * sizeof(int), cudaHostAllocMapped));
  flags[1] = 0;
  load_now(beside_waiter);
  finish_kernels();
  if (argument == "graph") REQUIRE_CUDA(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
  waits_for_host<<<1, 1, 0, streams[0]>>>(flags, flags + 1, met.data());
  if (argument == "graph") {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    REQUIRE_CUDA(cudaStreamEndCapture(streams[0], &graph));
    REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph));
    REQUIRE_CUDA(cudaGraphLaunch(executable, streams[0]));
  }
  std::puts("ready");
  for (pollfd input{0, POLLIN}; poll(&input, 1, 1) == 0;)
    beside_waiter<<<1, kBlock, 0, streams[1]>>>(arrays.in.data(), arrays.out.data(), 1);
  *static_cast<volatile int*>(flags + 1) = 1;
  finish_kernels();
  std::printf("host %s\n", met.to_host()[0] == 1 ? "met" : "gave up");
}

// Each waits in its own way until `flag` is not 0, if it is told to wait at all.
#define POLLING_KERNEL(name, raised)                        \
  __global__ void name(int* flag, float* met, bool waits) { \
    const uint64_t start = now_ns();                        \
    while (waits && !(raised)) {                            \
      if (now_ns() - start > kPatienceNs) return;           \
    }                                                       \
    *met += 1;                                              \
  }

POLLING_KERNEL(polls_by_swap, atomicCAS(flag, 1 << 30, 1) != 0)
POLLING_KERNEL(polls_by_float_add, atomicAdd(reinterpret_cast<float*>(flag), 0.0f) != 0)
POLLING_KERNEL(polls_by_load, *static_cast<volatile int*>(flag) != 0)
POLLING_KERNEL(polls_by_fence, (__threadfence(), *flag != 0))
POLLING_KERNEL(polls_by_vote, __any_sync(__activemask(), *static_cast<volatile int*>(flag) != 0))
POLLING_KERNEL(polls_by_upper_word, *reinterpret_cast<volatile uint64_t*>(flag) >> 32 != 0)
POLLING_KERNEL(polls_by_wide_swap, atomicCAS(reinterpret_cast<unsigned long long*>(flag), 1, 1) != 0)

__global__ void polls_before_barrier(int* flag, float* met, bool /*waits*/) {
  const uint64_t start = now_ns();
  while (atomicAdd(flag, 0) == 0 && now_ns() - start < kPatienceNs) continue;
  cooperative_groups::this_grid().sync();
  *met += atomicAdd(flag, 0) != 0;
}

__global__ void raise_flag(int* flag) {
  atomicExch(reinterpret_cast<unsigned long long*>(flag), 1ULL << 62 | 1 << 30);
}

// Each kernel waits for a launch that comes after it, from the round on that the argument gives.
SCENARIO(polling) {
  const cudaStream_t streams[] = {new_stream(), new_stream()};
  load_now(raise_flag);
  for (const auto kernel : {polls_by_swap, polls_by_float_add, polls_by_load, polls_by_fence, polls_by_vote,
                            polls_by_upper_word, polls_by_wide_swap, polls_before_barrier}) {
    const DeviceArray<float> met(1);
    load_now(kernel);
    for (int round = 1; round <= 4; ++round) {
      const DeviceArray<int> flag(2);
      finish_kernels();
      cudaLaunchAttribute together = {cudaLaunchAttributeCooperative};
      together.val.cooperative = kernel == polls_before_barrier;
      const cudaLaunchConfig_t config = {dim3(1), dim3(1), 0, streams[0], &together, 1};
      REQUIRE_CUDA(
          cudaLaunchKernelEx(&config, kernel, flag.data(), met.data(), round >= std::stoi(argument)));
      raise_flag<<<1, 1, 0, streams[1]>>>(flag.data());
      finish_kernels();
    }
    std::printf("met %.0f times\n", met.to_host()[0]);
  }
}

// While the kernel first runs, the program has one stream, so that nothing seems able to wake it.
SCENARIO(late_stream) {
  const DeviceArray<int> flag(2);
  const DeviceArray<float> met(1);
  load_now(raise_flag);
  polls_by_load<<<1, 1>>>(flag.data(), met.data(), false);
  finish_kernels();
  polls_by_load<<<1, 1>>>(flag.data(), met.data(), true);
  raise_flag<<<1, 1, 0, new_stream()>>>(flag.data());
  finish_kernels();
  std::printf("met %.0f times\n", met.to_host()[0]);
}

// As a benchmark does, a kernel holds the stream until the host has queued the work to be timed.
SCENARIO(gate) {
  const TaggedArrays arrays;
  const DeviceArray<float> met(1);
  int* flags = nullptr;
  REQUIRE_CUDA(cudaHostAlloc(&flags, 2 * sizeof(int), cudaHostAllocMapped));
  volatile int& is_open = flags[1];
  load_now(behind_gate);
  for (int tag = 1; tag <= 3; ++tag) {
    is_open = 0;
    waits_for_host<<<1, 1>>>(flags, flags + 1, met.data());
    arrays.launch(behind_gate, tag);
    is_open = 1;
    std::printf("gate %s\n", met.to_host()[0] == 1 ? "opened" : "gave up");
  }
  arrays.launch(behind_gate, 4);
  finish_kernels();
  REQUIRE_CUDA(cudaFreeHost(flags));
}

// A host function on one stream waits until the host has launched on another.
SCENARIO(host_function) {
  using namespace std::chrono;
  static std::atomic<bool> has_launched = false, has_met = false;
  const TaggedArrays arrays;
  const cudaStream_t streams[] = {new_stream(), new_stream()};
  load_now(beside_waiter);
  const auto wait = [](void*) {
    const auto until = steady_clock::now() + nanoseconds(kPatienceNs);
    while (!has_launched && steady_clock::now() < until) std::this_thread::yield();
    has_met = has_launched.load();
  };
  REQUIRE_CUDA(cudaLaunchHostFunc(streams[0], wait, nullptr));
  arrays.launch(beside_waiter, 1, streams[1]);
  has_launched = true;
  finish_kernels();
  std::printf("function %s\n", has_met ? "met" : "gave up");
}
