#pragma once

#include <map>
#include <memory>
#include <set>

#include "collectors/cupti/api.h"
#include "collectors/cupti/instruction_counts.h"

namespace warptally::cupti {

// CUPTI's SASS metrics, which patch the first function that is launched after start(). The Range Profiler
// must be off: where it counts after such a launch, its next session gives each range the numbers of the one
// before. With kernel tracing on, all counts are 0. Failures throw VendorError.
class LineCounter {
 public:
  using Counts = std::map<std::pair<std::string, uint64_t>, InstructionCounts>;  // by function and offset

  explicit LineCounter(const Api& api) : api_(api) {}

  // With the profiler initialised.
  void start(CUcontext context, const DeviceFacts& device);
  // It waits for the context's work.
  Counts take();

 private:
  void configure(const DeviceFacts& device);

  const Api& api_;
  std::set<int> configured_;
  std::map<uint64_t, double InstructionCounts::*> places_;  // by the metric's id
  std::shared_ptr<CUctx_st> enabled_;
};

}  // namespace warptally::cupti
