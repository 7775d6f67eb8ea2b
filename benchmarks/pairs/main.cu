// pairs MODE [LAUNCHES [SET...]], of all pairs or of those sets
//   before, graph   launches each kernel that has a fault or is harmless, plainly or in a graph
//   time            prints both sides' times, a line of JSON for each pair
#include <algorithm>

#include "examples/device_array.h"
#include "pair.h"

__global__ void fill(float* in, int* keys) {
  unsigned bits = thread_index() * 2654435761U;
  bits = (bits ^ bits >> 15) * 2246822519U;
  bits ^= bits >> 13;
  keys[thread_index()] = bits % kN;
  in[thread_index()] = (bits >> 8) / 16777216.0f;
}

double median_ns(const Pair::Launch& launch, Arrays arrays) {
  std::vector<cudaEvent_t> events(9);
  for (cudaEvent_t& event : events) {
    launch(arrays);
    REQUIRE_CUDA(cudaEventCreate(&event));
    REQUIRE_CUDA(cudaEventRecord(event));
  }
  finish_kernels();
  std::vector<float> ms(events.size() - 1);
  for (size_t i = 0; i < ms.size(); ++i) REQUIRE_CUDA(cudaEventElapsedTime(&ms[i], events[i], events[i + 1]));
  std::sort(ms.begin(), ms.end());
  return 1e6 * ms[ms.size() / 2];
}

// The program is built with a stream for each thread, which can be captured.
void replay(Arrays arrays, int times) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t exec = nullptr;
  REQUIRE_CUDA(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  for (const Pair* pair : Pair::all()) {
    if (pair->cause != "host_memory") pair->before(arrays);  // a capture cannot allocate pinned memory
  }
  REQUIRE_CUDA(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  REQUIRE_CUDA(cudaGraphInstantiate(&exec, graph));
  for (int n = 0; n < times; ++n) REQUIRE_CUDA(cudaGraphLaunch(exec, cudaStreamPerThread));
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "before";
  const int launches = argc > 2 ? std::stoi(argv[2]) : 1;
  auto& pairs = Pair::all();
  const auto is_left_out = [&](const Pair* pair) {
    return std::count(argv + 3, argv + argc, pair->set) == 0;
  };
  if (argc > 3) pairs.erase(std::remove_if(pairs.begin(), pairs.end(), is_left_out), pairs.end());
  const DeviceArray<float> in(8 * kN), out(8 * kN);
  const DeviceArray<int> keys(8 * kN);
  fill<<<8 * kN / kBlock, kBlock>>>(in.data(), keys.data());
  const Arrays arrays{in.data(), out.data(), keys.data()};
  if (mode == "graph") replay(arrays, launches);
  for (const Pair* pair : pairs) {
    for (int n = 0; mode == "before" && n < launches; ++n) pair->before(arrays);
    if (mode != "time") continue;
    const double before = median_ns(pair->before, arrays);
    std::printf(R"({"set":"%s","kernel":"%s","cause":"%s","before_ns":%.0f,"after_ns":%.0f})"
                "\n",
                pair->set.c_str(), pair->name.c_str(), pair->cause.c_str(), before,
                pair->after ? median_ns(pair->after, arrays) : before);
  }
  finish_kernels();
}
