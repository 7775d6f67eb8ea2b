#include "collectors/cupti/earlier_captures.h"

#include <atomic>

namespace warptally::cupti::earlier_captures {
namespace {

std::atomic<uint32_t> last_known_id = 0;

// 0 where there is none.
uint32_t new_graph_id(const Api& api, const Driver& driver) {
  CUgraph graph = nullptr;
  if (driver.cuGraphCreate(&graph, 0) != CUDA_SUCCESS) return 0;
  uint32_t id = 0;
  const CUptiResult status = api.cuptiGetGraphId(graph, &id);
  driver.cuGraphDestroy(graph);
  return status == CUPTI_SUCCESS ? id : 0;
}

}  // namespace

void note_none(const Api& api, const Driver& driver) {
  if (const uint32_t id = new_graph_id(api, driver); id != 0) last_known_id = id;
}

bool are_ruled_out(const Api& api, const Driver& driver) {
  return new_graph_id(api, driver) == last_known_id + 1;
}

}  // namespace warptally::cupti::earlier_captures
