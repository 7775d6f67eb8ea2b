#include "collectors/instrument/graphs.h"

#include <algorithm>

namespace warptally::instrument {

void GraphContent::add(const Driver& driver, Registry& registry, CUcontext context, CUgraph graph) {
  size_t count = 0;
  DRIVER_CHECKED(driver, cuGraphGetNodes, graph, nullptr, &count);
  nodes += count;
  std::vector<CUgraphNode> listed(count);
  if (count != 0) DRIVER_CHECKED(driver, cuGraphGetNodes, graph, listed.data(), &count);
  for (CUgraphNode node : listed) {
    CUgraphNodeType type{};
    DRIVER_CHECKED(driver, cuGraphNodeGetType, node, &type);
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      CUDA_KERNEL_NODE_PARAMS params{};
      DRIVER_CHECKED(driver, cuGraphKernelNodeGetParams, node, &params);
      functions.push_back(registry.function(
          context, params.func != nullptr ? params.func : reinterpret_cast<CUfunction>(params.kern)));
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      CUgraph child = nullptr;
      DRIVER_CHECKED(driver, cuGraphChildGraphNodeGetGraph, node, &child);
      add(driver, registry, context, child);
    } else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
      hides_kernels = true;
    }
  }
}

void GraphTable::add(CUgraphExec exec, const Modules& selected, const Modules& others, size_t nodes) {
  const auto add_new = [](Modules& to, const Modules& from) {
    for (const auto& module : from) {
      if (std::ranges::count(to, module) == 0) to.push_back(module);
    }
  };
  const auto graph = find(exec);
  graph->nodes = std::max(graph->nodes, nodes);
  add_new(graph->selected, selected);
  add_new(graph->others, others);
  std::erase_if(graph->others,
                [&](const auto& module) { return std::ranges::count(graph->selected, module) != 0; });
}

void GraphTable::remove(CUgraphExec exec) {
  const std::lock_guard lock(mutex_);
  graphs_.erase(exec);
}

std::shared_ptr<GraphTable::Graph> GraphTable::find(CUgraphExec exec) {
  const std::lock_guard lock(mutex_);
  auto& graph = graphs_[exec];
  if (!graph) graph = std::make_shared<Graph>();
  return graph;
}

}  // namespace warptally::instrument
