// Commands that put work on the GPU, and wait for it.
//
//   launch NAME   grid=1 block=128 shared=0 stream= module=main times=1 step=0 (added to the grid each time)
//                 via=runtime|driver|ex|cluster|cooperative|per_thread|ex_per_thread|cooperative_per_thread
//                 load=128/8 store=128/4 async=0/0 atomic=0/0 (bytes/sectors of each block) width=4 stride=8
//                 conflicts=0 busy=PART_OF_A_COUNTER lanes=32
//                 ns=2000 early=0 sets=FLAG waits=FLAG fault=1 trace=zero|reversed|dropped|stuck|slow|blank
//   allocate      mb=N, or leave=N: all but N MB; free=1
//   host_function stream= waits=FLAG
//   hold          stream=: makes it wait for a word in memory, until `let_go`
//   stream        stream=NAME blocking=1: makes it now; streams that are made on first use do not block
//   sync          by=context|stream|event|query|copy stream=

#include <cupti_runtime_cbid.h>

#include <thread>

#include "tests/fake/host/cuda.h"

extern "C" {
decltype(cuLaunchKernel) cuLaunchKernel_ptsz;
decltype(cuLaunchKernelEx) cuLaunchKernelEx_ptsz;
decltype(cuLaunchCooperativeKernel) cuLaunchCooperativeKernel_ptsz;
}

namespace host {
namespace {

fake::Traffic traffic(const std::string& text) {
  return {std::stoull(text), std::stoull(text.substr(text.find('/') + 1))};
}

fake::Work block_work(const Statement& statement) {
  using enum fake::Trace;
  const std::map<std::string, fake::Trace> traces = {
      {"", Right},      {"zero", Zero}, {"reversed", Reversed}, {"dropped", Dropped},
      {"stuck", Stuck}, {"slow", Slow}, {"blank", Blank}};
  const auto named_flag = [&](const char* key) {
    return statement.options.contains(key) ? &flag(statement.text(key)) : nullptr;
  };
  std::array<char, 32> busy{};
  statement.text("busy").copy(busy.data(), busy.size() - 1);
  return {.traffic = {traffic(statement.text("load", "128/8")), traffic(statement.text("store", "128/4")),
                      traffic(statement.text("async", "0/0")), traffic(statement.text("atomic", "0/0"))},
          .width = static_cast<uint32_t>(statement.number("width", 4)),
          .stride = static_cast<int64_t>(statement.number("stride", 8)),
          .conflicts = statement.number("conflicts", 0),
          .busy = busy,
          .lanes = static_cast<uint32_t>(statement.number("lanes", 32)),
          .duration_ns = statement.number("ns", 2000),
          .early_ns = statement.number("early", 0),
          .runs = &kernel_runs(),
          .sets = named_flag("sets"),
          .waits_for = named_flag("waits"),
          .faults = statement.options.contains("fault"),
          .trace = traces.at(statement.text("trace"))};
}

void launch_once(std::string_view via, CUfunction kernel, CUlaunchConfig config, fake::Work work) {
  for (auto& [bytes, sectors] : work.traffic) {
    bytes *= config.gridDimX;
    sectors *= config.gridDimX;
  }
  work.conflicts *= config.gridDimX;
  void* parameters[] = {&work};
  const bool per_thread = via.ends_with("per_thread");
  if (via.starts_with("ex") || via == "cluster") {
    CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                              .value = {.clusterDim = {config.gridDimX, 1, 1}}};
    config.attrs = &cluster;
    config.numAttrs = via == "cluster" ? 1 : 0;
    auto* const launch = per_thread ? cuLaunchKernelEx_ptsz : cuLaunchKernelEx;
    CU(launch, &config, kernel, parameters, nullptr);
  } else if (via.starts_with("cooperative")) {
    auto* const launch = per_thread ? cuLaunchCooperativeKernel_ptsz : cuLaunchCooperativeKernel;
    CU(launch, kernel, config.gridDimX, 1U, 1U, config.blockDimX, 1U, 1U, config.sharedMemBytes,
       config.hStream, parameters);
  } else {
    auto* const launch = per_thread ? cuLaunchKernel_ptsz : cuLaunchKernel;
    CU(launch, kernel, config.gridDimX, 1U, 1U, config.blockDimX, 1U, 1U, config.sharedMemBytes,
       config.hStream, parameters, nullptr);
  }
}

void launch(const Statement& statement) {
  const std::string via = statement.text("via", "runtime");
  CUfunction kernel = function(statement.text("module", "main"), statement.word(), via == "driver");
  const auto number = [&](const char* key, unsigned fallback) {
    return static_cast<unsigned>(statement.number(key, fallback));
  };
  CUlaunchConfig config{number("grid", 1), 1, 1, number("block", 128), 1, 1, number("shared", 0),
                        stream(statement)};
  const fake::Work work = block_work(statement);
  const unsigned step = number("step", 0);
  for (uint64_t left = statement.number("times", 1); left > 0; --left, config.gridDimX += step) {
    if (via == "runtime") {
      const fake::RuntimeCall call(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, "cudaLaunchKernel");
      launch_once(via, kernel, config, work);
    } else {
      launch_once(via, kernel, config, work);
    }
  }
}

// Never freed: that would wait for the whole context.
CUdeviceptr device_memory(size_t size) {
  context();
  CUdeviceptr address = 0;
  CU(cuMemAlloc, &address, size);
  return address;
}

void allocate(const Statement& statement) {
  context();
  size_t free = 0;
  size_t total = 0;
  CU(cuMemGetInfo, &free, &total);
  const CUdeviceptr address =
      device_memory(statement.options.contains("mb") ? statement.number("mb", 0) << 20
                                                     : free - (statement.number("leave", 0) << 20));
  if (statement.options.contains("free")) CU(cuMemFree, address);
}

void copy(const Statement& statement) {
  std::string bytes(statement.number("bytes", 4), 'x');
  const CUdeviceptr address = device_memory(bytes.size());
  CU(cuMemcpyHtoD, address, bytes.data(), bytes.size());
  CU(cuMemcpyDtoH, bytes.data(), address, bytes.size());
}

void fill(const Statement& statement) {
  constexpr size_t kMostBytes = 4096;
  static const CUdeviceptr address = device_memory(kMostBytes);
  CU(cuMemsetD8Async, address, uint8_t{0}, statement.number("bytes", 4), stream(statement));
}

void synchronize(const Statement& statement) {
  const std::string by = statement.text("by", statement.options.contains("stream") ? "stream" : "context");
  CUstream queue = stream(statement);
  if (by == "context") {
    const fake::RuntimeCall call(CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020,
                                 "cudaDeviceSynchronize");
    CU(cuCtxSynchronize);
  } else if (by == "stream") {
    CU(cuStreamSynchronize, queue);
  } else if (by == "event") {
    CUevent event = nullptr;
    CU(cuEventCreate, &event, 0U);
    CU(cuEventRecord, event, queue);
    CU(cuEventSynchronize, event);
  } else if (by == "query") {
    while (fake::claim_next_call(), cuStreamQuery(queue) == CUDA_ERROR_NOT_READY) std::this_thread::yield();
  } else {
    copy(statement);
  }
}

// `order first=STREAM then=STREAM`
void order(const Statement& statement) {
  CUevent event = nullptr;
  CUstream first = stream(statement, "first");
  CU(cuEventCreate, &event, 0U);
  CU(cuEventRecord, event, first);
  CU(cuStreamWaitEvent, stream(statement, "then"), event, 0U);
}

void host_function(const Statement& statement) {
  CUstream queue = stream(statement);
  CU(
      cuLaunchHostFunc, queue, [](void*) {},
      statement.options.contains("waits") ? &flag(statement.text("waits")) : nullptr);
}

// The word that `hold` makes a stream wait for.
uint32_t& pinned_word() {
  static uint32_t* const word = [] {
    context();
    void* memory = nullptr;
    CU(cuMemHostAlloc, &memory, sizeof(uint32_t), 0U);
    return new (memory) uint32_t(0);
  }();
  return *word;
}

void hold(const Statement& statement) {
  CUstream queue = stream(statement);
  CU(cuStreamWaitValue32, queue, reinterpret_cast<CUdeviceptr>(&pinned_word()), 1U,
     unsigned{CU_STREAM_WAIT_VALUE_GEQ});
}

const Commands kWorkCommands{{"host_function", host_function},
                             {"hold", hold},
                             {"let_go", [](const Statement&) { std::atomic_ref(pinned_word()).store(1); }},
                             {"launch", launch},
                             {"copy", copy},
                             {"memset", fill},
                             {"sync", synchronize},
                             {"order", order},
                             {"allocate", allocate},
                             {"stream", [](const Statement& statement) { stream(statement); }}};

}  // namespace
}  // namespace host
