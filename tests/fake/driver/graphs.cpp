#include "tests/fake/driver/call.h"

using namespace fake;

namespace {

std::shared_ptr<Graph> graph_at(CUgraph handle) {
  return machine().graphs.at(handle, CUDA_ERROR_INVALID_VALUE);
}
std::shared_ptr<Node> node_at(CUgraphNode handle) {
  return machine().nodes.at(handle, CUDA_ERROR_INVALID_VALUE);
}
std::shared_ptr<GraphExec> executable_at(CUgraphExec handle) {
  return machine().executables.at(handle, CUDA_ERROR_INVALID_VALUE);
}

void flatten(const Graph& graph, GraphExec& executable) {
  for (const auto& node : graph.nodes) {
    if (node->child) {
      flatten(*node->child, executable);
      continue;
    }
    Task& task = executable.tasks.emplace_back(node->task);
    task.graph = executable.handle;
    task.graph_id = executable.id;
    task.node = node->handle;
    if (task.function && task.function->module->patched) {
      executable.patched_at_instantiation.insert(task.function->module.get());
    }
  }
}

void run(CUgraphExec handle, CUstream stream_handle, bool upload) {
  const auto executable = executable_at(handle);
  const auto stream = stream_of(stream_handle);
  require_healthy(*stream->context);
  if (!upload) notify(&Observer::on_replaying, *executable);
  for (Task task : executable->tasks) {
    const Module* module = task.function ? task.function->module.get() : nullptr;
    if (module != nullptr && module->patched && !executable->patched_at_instantiation.contains(module)) {
      task.fault = CUDA_ERROR_ILLEGAL_INSTRUCTION;
    }
    task.upload = upload;
    if (task.function && !upload && machine().cupti_was_used) meet(*task.function);
    submit(std::move(task), stream);
  }
}

}  // namespace

CUresult cuGraphCreate(CUgraph* graph, unsigned int flags) {
  return DRIVER_CALL(cuGraphCreate, graph, flags) { *graph = create_graph()->handle; };
}

CUresult cuGraphDestroy(CUgraph graph) {
  return DRIVER_CALL(cuGraphDestroy, graph) {
    for (const auto& node : graph_at(graph)->nodes) machine().nodes.erase(node->handle);
    machine().graphs.erase(graph);
  };
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, size_t count,
                                  CUgraph child) {
  return DRIVER_CALL(cuGraphAddChildGraphNode, handle, graph, after, count, child) {
    const auto node = graph_at(graph)->nodes.emplace_back(machine().nodes.create());
    node->child = graph_at(child);
    *handle = node->handle;
  };
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode* handle, CUgraph graph, const CUgraphNode* after, size_t count,
                                 const CUDA_KERNEL_NODE_PARAMS* params) {
  return DRIVER_CALL(cuGraphAddKernelNode_v2, handle, graph, after, count, params) {
    require(params->kernelParams != nullptr && params->gridDimX != 0 && params->blockDimX != 0,
            CUDA_ERROR_INVALID_VALUE);
    const auto node = graph_at(graph)->nodes.emplace_back(machine().nodes.create());
    node->task = {
        .kind = Task::kKernel,
        .function = launched_function(params->func),
        .grid = {params->gridDimX, params->gridDimY, params->gridDimZ},
        .block = {params->blockDimX, params->blockDimY, params->blockDimZ},
        .fault = CUDA_ERROR_ILLEGAL_ADDRESS};  // only the tool adds one, with no arguments worth the name
    *handle = node->handle;
  };
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* handles, size_t* count) {
  return DRIVER_CALL(cuGraphGetNodes, graph, handles, count) {
    const auto& nodes = graph_at(graph)->nodes;
    for (size_t index = 0; handles != nullptr && index < *count; ++index) {
      handles[index] = index < nodes.size() ? nodes[index]->handle : nullptr;
    }
    *count = handles != nullptr ? std::min(*count, nodes.size()) : nodes.size();
  };
}

CUresult cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType* type) {
  return DRIVER_CALL(cuGraphNodeGetType, handle, type) {
    const auto node = node_at(handle);
    *type = node->task.function ? CU_GRAPH_NODE_TYPE_KERNEL : CU_GRAPH_NODE_TYPE_MEMSET;
    if (node->child)
      *type = setting("FAKE_CONDITIONAL", 0) != 0 ? CU_GRAPH_NODE_TYPE_CONDITIONAL : CU_GRAPH_NODE_TYPE_GRAPH;
  };
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS* params) {
  return DRIVER_CALL(cuGraphKernelNodeGetParams_v2, handle, params) {
    const Task& task = node_at(handle)->task;
    require(task.function != nullptr, CUDA_ERROR_INVALID_VALUE);
    *params = {task.function->handle, task.grid[0],  task.grid[1],  task.grid[2],
               task.block[0],         task.block[1], task.block[2], task.shared_bytes};
    params->kern = task.function->kernel;
    params->ctx = task.function->module->context->handle;
  };
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode handle, CUgraph* graph) {
  return DRIVER_CALL(cuGraphChildGraphNodeGetGraph, handle, graph) {
    const auto child = node_at(handle)->child;
    require(child != nullptr, CUDA_ERROR_INVALID_VALUE);
    *graph = child->handle;
  };
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* handle, CUgraph graph, unsigned long long flags) {
  return DRIVER_CALL(cuGraphInstantiateWithFlags, handle, graph, flags) {
    const auto source = graph_at(graph);
    const auto executable = machine().executables.create();
    executable->id = ++machine().last_id;
    ++machine().last_graph_id;
    flatten(*source, *executable);
    *handle = executable->handle;
  };
}

CUresult cuGraphExecDestroy(CUgraphExec handle) {
  return DRIVER_CALL(cuGraphExecDestroy, handle) {
    machine().executables.erase(executable_at(handle)->handle);
  };
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream) {
  return DRIVER_CALL(cuGraphLaunch, handle, stream) { run(handle, stream, false); };
}

CUresult cuGraphUpload(CUgraphExec handle, CUstream stream) {
  return DRIVER_CALL(cuGraphUpload, handle, stream) { run(handle, stream, true); };
}
