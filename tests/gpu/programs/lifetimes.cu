// Programs that reset, fork, fault, end abruptly or run for long.
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include "scenario.h"
#include "tagged.h"

using namespace std::chrono_literals;

TAGGED_KERNEL(earlier)
TAGGED_KERNEL(later)

__global__ void faulting(float* nowhere) { *nowhere = 0; }
__global__ void idle() {}

namespace {

// Under the default sampling the first is measured and the second timed.
void launch_twice(const TaggedArrays& arrays, TaggedKernel kernel, int tag) {
  arrays.launch(kernel, tag);
  arrays.launch(kernel, tag + 1);
  finish_kernels();
}

void print_resident_kilobytes() {
  finish_kernels();
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  std::printf("%ld\n", pages * sysconf(_SC_PAGESIZE) / 1024);
}

}  // namespace

SCENARIO(reset) {
  launch_twice(TaggedArrays(), earlier, 1);
  REQUIRE_CUDA(cudaDeviceReset());
  const TaggedArrays arrays;
  launch_twice(arrays, later, 3);
  print_result("reset", arrays.out);
}

// The child runs the exit handlers that it inherited.
SCENARIO(fork) {
  const TaggedArrays arrays;
  launch_twice(arrays, earlier, 1);
  const pid_t child = fork();
  if (child == 0) std::exit(5);
  int status = 0;
  waitpid(child, &status, 0);
  std::printf("child %d\n", status);
  launch_twice(arrays, later, 3);
  print_result("fork", arrays.out);
}

SCENARIO(fault) {
  const TaggedArrays arrays;
  launch_twice(arrays, earlier, 1);
  faulting<<<1, 1>>>(nullptr);
  std::printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}

SCENARIO(ending) {
  std::signal(SIGINT, SIG_DFL);
  if (argument == "handler") std::signal(SIGTERM, [](int) { _exit(7); });
  const TaggedArrays arrays;
  launch_twice(arrays, earlier, 1);
  if (argument == "_exit") _exit(3);
  if (argument == "abort") std::abort();
  kill(getpid(), argument == "SIGINT" ? SIGINT : SIGTERM);
  std::this_thread::sleep_for(5s);
}

SCENARIO(exit_while_launching) {
  const TaggedArrays arrays;
  launch_twice(arrays, earlier, 1);
  for (int thread = 0; thread < 4; ++thread) {
    std::thread([stream = new_stream()] {
      do {
        idle<<<1, 1, 0, stream>>>();
      } while (cudaStreamSynchronize(stream) == cudaSuccess);
    }).detach();
  }
  std::this_thread::sleep_for(200ms);
  std::exit(4);
}

// Prints each launch's number once it has synchronised with it, for about a minute. The tag is that number.
SCENARIO(until_killed) {
  const TaggedArrays arrays;
  for (int n = 1; n <= 30'000; ++n) {
    arrays.launch(earlier, n);
    finish_kernels();
    std::printf("%d\n", n);
    std::this_thread::sleep_for(2ms);
  }
}

// Prints the resident memory after 1 and 10 million launches, and after 100,000 shapes more.
SCENARIO(long_run) {
  for (const int launches : {1'000'000, 9'000'000}) {
    std::vector<std::thread> threads(4);
    for (std::thread& thread : threads) {
      thread = std::thread([&] {
        for (int n = 0; n < launches / 4; ++n) idle<<<1, 1, 0, cudaStreamPerThread>>>();
        REQUIRE_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
      });
    }
    for (std::thread& thread : threads) thread.join();
    print_resident_kilobytes();
  }
  for (int n = 0; n < 100'000; ++n) idle<<<dim3(1 + n % 20, 1 + n / 20 % 20), 1 + n / 400>>>();
  print_resident_kilobytes();
}
