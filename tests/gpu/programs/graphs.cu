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
