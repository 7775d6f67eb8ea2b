// CUDA graphs among ordinary launches.
#include "scenario.h"
#include "tagged.h"

TAGGED_KERNEL(before_graph)
TAGGED_KERNEL(beside_capture)
TAGGED_KERNEL(between_replays)
TAGGED_KERNEL(node_root)
TAGGED_KERNEL(node_branch)
TAGGED_KERNEL(node_join)

namespace {

void make_wait(cudaStream_t waiting, cudaStream_t awaited) {
  cudaEvent_t event = nullptr;
  REQUIRE_CUDA(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  REQUIRE_CUDA(cudaEventRecord(event, awaited));
  REQUIRE_CUDA(cudaStreamWaitEvent(waiting, event));
}

// A diamond, whose two branches are the same kernel. The global mode is the one most easily disturbed.
cudaGraph_t capture_diamond(const TaggedArrays& arrays, cudaStream_t trunk) {
  const cudaStream_t fork = new_stream();
  const cudaStream_t outside = new_stream();
  REQUIRE_CUDA(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal));
  arrays.launch(node_root, 100, trunk);
  make_wait(fork, trunk);
  arrays.launch(node_branch, 200, trunk);
  arrays.launch(beside_capture, 2, outside);
  arrays.launch(node_branch, 300, fork);
  make_wait(trunk, fork);
  arrays.launch(node_join, 400, trunk);
  cudaGraph_t graph = nullptr;
  REQUIRE_CUDA(cudaStreamEndCapture(trunk, &graph));
  return graph;
}

}  // namespace

SCENARIO(graph) {
  const TaggedArrays arrays;
  const cudaStream_t stream = new_stream();
  arrays.launch(before_graph, 1, stream);

  const cudaGraph_t graph = capture_diamond(arrays, stream);
  cudaGraphExec_t executable = nullptr;
  REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph));
  for (int replay = 1; replay <= 3; ++replay) {
    REQUIRE_CUDA(cudaGraphLaunch(executable, stream));
    arrays.launch(between_replays, 10 + replay, stream);
  }
  // Back to back, so that a replay is queued while the one before it still runs, and the last from another
  // stream.
  const cudaStream_t other = new_stream();
  for (const cudaStream_t on : {stream, stream, other}) REQUIRE_CUDA(cudaGraphLaunch(executable, on));
  make_wait(stream, other);
  arrays.launch(between_replays, 14, stream);
  print_result("graph", arrays.out);
  REQUIRE_CUDA(cudaGraphExecDestroy(executable));
  REQUIRE_CUDA(cudaGraphDestroy(graph));
}

TAGGED_KERNEL(before_loop)
TAGGED_KERNEL(node_updated)
TAGGED_KERNEL(node_in_loop)

__global__ void count_down(cudaGraphConditionalHandle loop, float* turns) {
  cudaGraphSetConditional(loop, --*turns > 0);
}

namespace {

template <typename Work>
void capture_into(cudaGraph_t graph, cudaStream_t stream, const Work& work) {
  REQUIRE_CUDA(
      cudaStreamBeginCaptureToGraph(stream, graph, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  work();
  REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
}

cudaGraph_t new_graph() {
  cudaGraph_t graph = nullptr;
  REQUIRE_CUDA(cudaGraphCreate(&graph, 0));
  return graph;
}

// The default sampling passes over the last 21 of these, so the instrumenting engine unpatches their module.
void launch_until_unpatched(const TaggedArrays& arrays, cudaStream_t stream) {
  for (int n = 1; n <= 45; ++n) arrays.launch(before_loop, n, stream);
}

}  // namespace

// Twelve replays of one node, whose tag is 10 in the first six and 20 after an update.
SCENARIO(graph_update) {
  const TaggedArrays arrays;
  const cudaStream_t stream = new_stream();
  cudaGraphExec_t executable = nullptr;
  for (const int tag : {10, 20}) {
    launch_until_unpatched(arrays, stream);
    const cudaGraph_t graph = new_graph();
    capture_into(graph, stream, [&] { arrays.launch(node_updated, tag, stream); });
    cudaGraphExecUpdateResultInfo info;
    REQUIRE_CUDA(tag == 10 ? cudaGraphInstantiate(&executable, graph)
                           : cudaGraphExecUpdate(executable, graph, &info));
    for (int replay = 0; replay < 6; ++replay) REQUIRE_CUDA(cudaGraphLaunch(executable, stream));
  }
  print_result("graph_update", arrays.out);
}

// A conditional node whose body runs three times.
SCENARIO(graph_loop) {
  const TaggedArrays arrays;
  const DeviceArray<float> turns(std::vector<float>{3});
  const cudaStream_t stream = new_stream();
  finish_kernels();
  launch_until_unpatched(arrays, stream);

  const cudaGraph_t graph = new_graph();
  cudaGraphNodeParams params = {cudaGraphNodeTypeConditional};
  auto& loop = params.conditional;
  REQUIRE_CUDA(cudaGraphConditionalHandleCreate(&loop.handle, graph, 1, cudaGraphCondAssignDefault));
  loop.type = cudaGraphCondTypeWhile;
  loop.size = 1;
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  REQUIRE_CUDA(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params));
#else
  REQUIRE_CUDA(cudaGraphAddNode(&node, graph, nullptr, 0, &params));
#endif
  capture_into(loop.phGraph_out[0], stream, [&] {
    arrays.launch(node_in_loop, 50, stream);
    count_down<<<1, 1, 0, stream>>>(loop.handle, turns.data());
  });
  cudaGraphExec_t executable = nullptr;
  REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph));
  REQUIRE_CUDA(cudaGraphLaunch(executable, stream));
  arrays.launch(between_replays, 7, stream);
  print_result("graph_loop", arrays.out);
  print_result("turns", turns);
}

// A thousand instructions, of which only two touch memory.
__global__ void long_node(const float* in, float* out, int tag) {
  const int i = thread_index();
  if (i >= 32 * tag) return;
  float value = in[2 * i];
#pragma unroll
  for (int step = 0; step < 1000; ++step) value = fmaf(value, 0.5f, step);
  out[i] = value;
}

SCENARIO(large_graph) {
  const TaggedArrays arrays;
  const cudaStream_t stream = new_stream();
  REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int tag = 1; tag <= 500; ++tag) arrays.launch(long_node, tag, stream);
  cudaGraph_t graph = nullptr;
  REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph));
  REQUIRE_CUDA(cudaGraphLaunch(executable, stream));
  print_result("large_graph", arrays.out);
}

TAGGED_KERNEL(node_in_company)

// Replays once, and again when stdin is closed.
SCENARIO(graph_with_pause) {
  const TaggedArrays arrays;
  const cudaStream_t stream = new_stream();
  const cudaGraph_t graph = new_graph();
  capture_into(graph, stream, [&] { arrays.launch(node_in_company, 1, stream); });
  cudaGraphExec_t executable = nullptr;
  REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph));
  for (int replay = 0; replay < 2; ++replay) {
    REQUIRE_CUDA(cudaGraphLaunch(executable, stream));
    finish_kernels();
    std::puts("replayed");
    std::getchar();
  }
}
