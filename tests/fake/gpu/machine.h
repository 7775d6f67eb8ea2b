#pragma once

// The objects of the fake GPU. Everything here needs the big lock.
//
//   FAKE_DEVICES=N   how many GPUs there are (2)
//   FAKE_CHIP=NAME   GH100, or TU102
//   FAKE_MEMORY=MB   of device memory (80,000)

#include <cuda.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/fake/gpu/handles.h"
#include "tests/fake/gpu/program.h"

namespace fake {

inline constexpr int kRegisters = 24;
inline constexpr int kStaticSharedBytes = 512;

struct Stream;
struct Observer;

struct Context {
  CUcontext handle{};
  uint32_t id = 0;
  CUdevice device = 0;
  int primary_references = 0;  // 0 in a context that is not primary
  bool destroyed = false;
  CUresult fault = CUDA_SUCCESS;
  std::shared_ptr<Stream> legacy_stream;
  std::map<std::thread::id, std::shared_ptr<Stream>> thread_streams;
  size_t patch_stacks = 0;  // bytes that patched launches have reserved
  std::string patches;      // the image that the Sanitizer API was given
};

// The names of the device callbacks in a module.
struct Patch {
  std::string on_access;
  std::string on_async_copy;
  std::string on_shared;
};

struct Module {
  CUmodule handle{};
  uint32_t id = 0;
  std::shared_ptr<Context> context;
  CUlibrary library{};
  std::string_view cubin;  // empty where the image is not one of ours
  Patch planned;
  Patch patch;
  bool patched = false;
};

struct Function {
  CUfunction handle{};
  std::shared_ptr<Module> module;
  CUkernel kernel{};
  const char* name = nullptr;
  uint64_t pc = 0;
  std::optional<bool> gives_samples;  // see meet()
};

struct Library {
  CUlibrary handle{};
  std::string_view cubin;
};

struct Kernel {
  CUkernel handle{};
  std::shared_ptr<Library> library;
  const char* name = nullptr;
};

// Reached when a stream has finished this many tasks.
struct Mark {
  std::shared_ptr<Stream> stream;
  uint64_t tasks = 0;
};
using Marks = std::vector<Mark>;

struct Node;

struct Task {
  enum Kind { kKernel, kToDevice, kToHost, kMemset, kWait } kind = kWait;
  std::shared_ptr<Function> function;
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t shared_bytes = 0;
  uint64_t bytes = 0;
  Work work;

  uint32_t correlation = 0;
  CUgraphExec graph{};
  uint32_t graph_id = 0;
  CUgraphNode node{};
  bool upload = false;   // announced by cuGraphUpload, and never run
  bool traced = false;   // gets an activity record
  bool counted = false;  // runs alone, and its launch waits for it
  CUresult fault = CUDA_SUCCESS;

  Marks after;
  std::function<bool()> is_let_go;  // of a wait for a value in memory
  uint64_t start = 0;
  uint64_t end = 0;
  std::vector<std::function<void(const Task&)>> effects;
};

struct Graph {
  uint32_t id = 0;
  CUgraph handle{};
  std::vector<std::shared_ptr<Node>> nodes;
};

struct Node {
  CUgraphNode handle{};
  Task task;
  std::shared_ptr<Graph> child;
};

struct GraphExec {
  CUgraphExec handle{};
  uint32_t id = 0;
  std::vector<Task> tasks;
  std::set<const Module*> patched_at_instantiation;
};

struct Capture {
  std::shared_ptr<Graph> graph;
  CUstreamCaptureMode mode{};
  std::thread::id thread;
  bool invalid = false;
};

struct Stream {
  CUstream handle{};
  uint32_t id = 0;
  std::shared_ptr<Context> context;
  bool blocking = true;
  std::deque<Task> queue;
  uint64_t finished = 0;
  uint64_t idle_since = 0;
  std::shared_ptr<Capture> capture;
};

struct Event {
  CUevent handle{};
  std::shared_ptr<Context> context;
  Marks marks;
  std::weak_ptr<Capture> capture;
  bool keeps_time = false;
  uint64_t reached_ns = 0;
};

struct Allocation {
  std::shared_ptr<Context> context;
  std::shared_ptr<char> memory;
  size_t size = 0;
  bool on_device = false;
};

struct Machine {
  enum Phase { kCold, kStarting, kRunning, kShutDown } phase = kCold;
  bool cupti_was_used = false;
  bool has_traced_functions = false;
  bool sanitizer_subscribed = false;
  uint32_t last_graph_id = 0;
  int memset_calls = 0;          // under way
  bool has_pc_sampling = false;  // enabled, whether or not it has started
  uint32_t last_id = 0;
  std::vector<Observer*> observers;

  Handles<Context, 1, true> contexts;
  Handles<Module, 2, true> modules;
  Handles<Function, 3, true> functions;
  Handles<Library, 4, true> libraries;
  Handles<Kernel, 5, true> kernels;
  Handles<Graph, 6, true> graphs;
  Handles<GraphExec, 7, true> executables;
  Handles<Node, 8, false> nodes;
  Handles<Stream, 9, false> streams;
  Handles<Event, 10, false> events;
  std::map<CUdeviceptr, Allocation> allocations;
  std::set<std::string, std::less<>> names;
};

Machine& machine();
int device_count();
const char* chip();
// Processes that share a FAKE_COUNTER_LOCK share their GPUs.
std::array<unsigned char, 16> uuid_of(int device);
size_t total_memory();
size_t free_memory();

// The calling thread's contexts, the current one last.
std::vector<CUcontext>& context_stack();
std::shared_ptr<Context> current_context();

std::shared_ptr<Stream> create_stream(const std::shared_ptr<Context>& context, bool blocking);
// Null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD mean streams of `context`, or of the current one.
std::shared_ptr<Stream> stream_of(CUstream handle, std::shared_ptr<Context> context = nullptr);

// Refuses a range that is not inside one allocation.
char* memory_at(CUdeviceptr address, size_t size);

inline std::shared_ptr<Graph> create_graph() {
  auto graph = machine().graphs.create();
  graph->id = ++machine().last_graph_id;
  return graph;
}

inline void invalidate_captures(const Context& context) {
  for (const auto& [handle, stream] : machine().streams) {
    if (stream->context.get() == &context && stream->capture) stream->capture->invalid = true;
  }
}

// A profiler has the function's launch, or a graph launches it once CUPTI has been used. Only if PC sampling
// is enabled the first time will it ever give samples.
inline void meet(Function& function) {
  if (!function.gives_samples) function.gives_samples = machine().has_pc_sampling;
}

// The machine code of a function, or nothing where its cubin lacks it.
std::string_view code_of(const Function& function);

// Its module's cubin as the tools see it. A module has a kernel of every name, so that holds plain code for
// this one if it has no other. A kernel whose name starts with `unreadable` comes in an unknown format,
// and one with `bare` in its name has no lines.
std::string cubin_with(const Function& function);

}  // namespace fake
