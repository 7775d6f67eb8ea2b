// The CUDA workloads of the overhead benchmark. Each prints JSON.
//
//   launches tiny|streaming|long WARM_UP TIMED
//   launches threads THREADS TIMED                         (tiny launches, on a stream for each thread)
//   launches serve BATCH                                   (that many tiny launches for each line on stdin)
//   launches distinct MODULES KERNELS_EACH TINY_LAUNCHES   (reads 0.cubin, 1.cubin... from $BENCHMARK_CUBINS)
#include <cuda.h>
#include <dlfcn.h>
#include <sys/stat.h>

#include <chrono>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "examples/device_array.h"

#define REQUIRE_DRIVER(call) require(static_cast<cudaError_t>(call), #call)

constexpr int kBlock = 256;
constexpr int kStreamedFloats = 5 << 26;  // 2.7 GB read and written: about 1 ms on an H100

// A filter can select this one, so that the profiler is at work while it passes over the others.
__global__ void opening(float* out) { out[threadIdx.x] = 0; }

__global__ void tiny(const float* in, float* out) { out[threadIdx.x] = in[threadIdx.x]; }

__global__ void streaming(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i];
}

// As much as 100 launches of `streaming`.
__global__ void long_streaming(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int round = 0; round < 100; ++round) {
    const int at = (i + round * (kStreamedFloats / 100 / kBlock * kBlock)) % kStreamedFloats;
    out[at] = in[at];
  }
}

// Waits for the kernels and, under warptally, for their records. Returns the size of the record file.
long settle() {
  finish_kernels();
  const char* library = std::getenv("BENCHMARK_LIBRARY");
  if (library == nullptr) return 0;
  void* handle = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
  const auto flush = reinterpret_cast<int (*)()>(handle ? dlsym(handle, "warptally_flush") : nullptr);
  struct stat records = {};
  if (flush == nullptr || flush() != 0 || stat("records.jsonl", &records) != 0) {
    std::fprintf(stderr, "%s is not loaded, or wrote no records\n", library);
    std::exit(1);
  }
  return records.st_size;
}

long status_kilobytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.rfind(key, 0) == 0) return std::stol(line.substr(key.size()));
  }
  return 0;
}

template <typename Work>
void time_and_print(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  const long record_bytes = settle();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("{\"seconds\":%.9f,\"record_bytes\":%ld,\"peak_kb\":%ld,\"shared_kb\":%ld}\n", seconds.count(),
              record_bytes, status_kilobytes("VmHWM:"), status_kilobytes("RssShmem:"));
}

void repeat(void (*kernel)(const float*, float*), int floats, int warm_up, int timed) {
  const DeviceArray<float> in(floats);
  const DeviceArray<float> out(floats);
  const auto launch = [&](int times) {
    for (int n = 0; n < times; ++n) kernel<<<floats / kBlock, kBlock>>>(in.data(), out.data());
  };
  if (warm_up > 0) {
    opening<<<1, kBlock>>>(out.data());
    launch(warm_up);
    settle();
  }
  finish_kernels();
  time_and_print([&] { launch(timed); });
}

void launch_from_threads(int count, int timed) {
  const DeviceArray<float> in(kBlock);
  const DeviceArray<float> out(kBlock * count);
  time_and_print([&] {
    std::vector<std::thread> threads;
    for (int thread = 0; thread < count; ++thread) {
      threads.emplace_back([&, thread] {
        for (int n = thread; n < timed; n += count)
          tiny<<<1, kBlock, 0, cudaStreamPerThread>>>(in.data(), out.data() + thread * kBlock);
        require(cudaStreamSynchronize(cudaStreamPerThread), "cudaStreamSynchronize");
      });
    }
    for (std::thread& thread : threads) thread.join();
  });
}

void serve(int batch) {
  const DeviceArray<float> in(kBlock);
  const DeviceArray<float> out(kBlock);
  std::puts("ready");
  while (std::fflush(stdout) == 0 && std::getchar() != EOF) {
    const auto start = std::chrono::steady_clock::now();
    for (int n = 0; n < batch; ++n) tiny<<<1, kBlock>>>(in.data(), out.data());
    finish_kernels();
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    std::printf("{\"mean_s\":%g}\n", seconds.count() / batch);
  }
}

void launch_each_once(int modules, int kernels_each, int tiny_launches) {
  const DeviceArray<float> in(kBlock);
  const DeviceArray<float> out(kBlock);
  float* pointers[] = {in.data(), out.data()};
  void* arguments[] = {&pointers[0], &pointers[1]};
  time_and_print([&] {
    for (int number = 0; number < modules; ++number) {
      const std::string file = std::getenv("BENCHMARK_CUBINS") + ("/" + std::to_string(number) + ".cubin");
      CUmodule module = nullptr;
      REQUIRE_DRIVER(cuModuleLoad(&module, file.c_str()));
      for (int n = number * kernels_each; n < (number + 1) * kernels_each; ++n) {
        CUfunction kernel = nullptr;
        REQUIRE_DRIVER(cuModuleGetFunction(&kernel, module, ("kernel_" + std::to_string(n)).c_str()));
        REQUIRE_DRIVER(cuLaunchKernel(kernel, 1, 1, 1, kBlock, 1, 1, 0, nullptr, arguments, nullptr));
      }
    }
    for (int n = 0; n < tiny_launches; ++n) tiny<<<1, kBlock>>>(in.data(), out.data());
  });
}

int main(int argc, char** argv) {
  const std::string workload = argc > 1 ? argv[1] : "";
  const auto number = [&](int index) { return std::stoi(argv[index]); };
  if (workload == "tiny" && argc == 4) {
    repeat(tiny, kBlock, number(2), number(3));
  } else if (workload == "streaming" && argc == 4) {
    repeat(streaming, kStreamedFloats, number(2), number(3));
  } else if (workload == "long" && argc == 4) {
    repeat(long_streaming, kStreamedFloats, number(2), number(3));
  } else if (workload == "threads" && argc == 4) {
    launch_from_threads(number(2), number(3));
  } else if (workload == "serve" && argc == 3) {
    serve(number(2));
  } else if (workload == "distinct" && argc == 5 && std::getenv("BENCHMARK_CUBINS") != nullptr) {
    launch_each_once(number(2), number(3), number(4));
  } else {
    std::fprintf(stderr, "benchmarks/overhead runs this program\n");
    return 2;
  }
}
