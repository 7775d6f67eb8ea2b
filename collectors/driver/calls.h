#pragma once

// The driver calls that we watch. CUPTI and the Sanitizer API number them, and pass their arguments, alike.

#include <cuda.h>

#include <span>

#include "core/selection/kernel.h"

namespace warptally {

enum class CallKind : uint8_t {
  Other,
  Launch,
  GraphLaunch,
  OpaqueLaunch,  // its arguments do not tell its kernels and their shapes
  GraphChange,   // kernels enter an executable graph
  GraphDestroy,
  BeginCapture,
  EndCapture,
  Synchronise,
  Query,  // asks whether work has ended, and does not wait
  Allocate,
  StreamWait,    // a stream waits for what the host or a peer will write or signal
  HostFunction,  // a stream waits for a function of the program's to return
  Teardown,      // a context may end
  ProfilerStart,
  ProfilerStop,
};

struct CallArguments {
  CUfunction function = nullptr;
  Shape shape;
  CUstream stream = nullptr;  // CU_STREAM_PER_THREAD where the call means that one
  bool cooperative = false;
  uint32_t shared_bytes = 0;
  // The rest of a launch, valid until its call returns.
  void **values = nullptr, **extra = nullptr;
  std::span<const CUlaunchAttribute> attributes = {};
  uint64_t bytes = 0;  // to allocate, where the call says
  CUgraph graph = nullptr;
  const CUgraphExec* exec = nullptr;  // of an instantiation, filled only once it returns
  bool is_whole_graph = false;        // `graph` is all that `exec` runs
  const CUgraph* captured = nullptr;  // filled once a capture has ended
};

struct WatchedCall {
  uint32_t id;
  CallKind kind;
  CallArguments (*read)(const void* params) = nullptr;
  bool per_thread = false;  // the null stream means the thread's own
  bool optional = false;    // older libraries do not know it

  CallArguments arguments(const void* params) const;
};

std::span<const WatchedCall> watched_calls();
// Null for any other call.
const WatchedCall* find_watched_call(uint32_t id);

}  // namespace warptally
