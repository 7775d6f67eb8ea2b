// SASS metrics: a launch's loads are booked to its code's first load, and its stores to the first store.

#include <algorithm>
#include <span>

#include "collectors/cubin/instruction.h"
#include "tests/fake/cupti/call.h"
#include "tests/fake/cupti/counter_access.h"
#include "tests/fake/gpu/timeline.h"

using namespace fake;
using warptally::binary::Instruction;

namespace {

// clang-format off
constexpr std::array kNames{
    "smsp__sass_inst_executed_op_global_ld", "smsp__sass_inst_executed_op_global_st",
    "smsp__sass_inst_executed_op_ldgsts", "smsp__sass_inst_executed_op_global_atom",
    "smsp__sass_inst_executed_op_global_red", "smsp__sass_inst_executed_op_shared_ld",
    "smsp__sass_inst_executed_op_shared_st", "smsp__sass_inst_executed_op_shared_atom",
    "smsp__sass_inst_executed_op_local_ld", "smsp__sass_inst_executed_op_local_st",
    "smsp__sass_inst_executed_op_memory_8b", "smsp__sass_inst_executed_op_memory_16b",
    "smsp__sass_inst_executed_op_memory_64b", "smsp__sass_inst_executed_op_memory_128b",
    "smsp__sass_thread_inst_executed_op_global_pred_on", "smsp__sass_thread_inst_executed_op_shared_pred_on",
    "smsp__sass_sectors_mem_global", "smsp__sass_sectors_mem_global_ideal", "smsp__sass_sectors_mem_local",
    "smsp__sass_l1tex_tags_mem_global", "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared",
    "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal"};
// clang-format on

struct Count {
  const char* function;
  uint32_t offset;
  CUpti_SassMetrics_InstanceValue value;
};

uint32_t offset_of(const Function& function, unsigned opcode, uint32_t otherwise) {
  const std::string_view code = code_of(function);
  for (uint32_t offset = 0; offset < code.size(); offset += Instruction::kBytes) {
    if (Instruction(code, offset, 90).is(opcode)) return offset;
  }
  return otherwise;
}

struct Counter : Observer {
  std::set<uint32_t> configured;  // devices
  CUcontext context = nullptr;
  uint32_t first_context = 0;  // its id
  const Function* patched = nullptr;
  std::vector<Count> counts;

  void on_submitting(Task& task, const Stream& stream) override {
    if (task.kind != Task::kKernel || stream.context->handle != context) return;
    if (patched != nullptr && patched != task.function.get()) return;  // only the first function gives data
    if (range_profiler_holds_counters()) die("SASS metrics beside the Range Profiler shift its ranges");
    if (first_context == 0) first_context = stream.context->id;
    if (first_context != stream.context->id) task.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    patched = task.function.get();
    meet(*task.function);
    task.effects.emplace_back([this](const Task& done) { count(done); });
  }

  void count(const Task& done) {
    const auto add = [&](uint32_t offset, std::string_view end, uint64_t value) {
      const auto* name =
          std::ranges::find_if(kNames, [&](std::string_view each) { return each.ends_with(end); });
      const auto id = static_cast<uint64_t>(name - kNames.begin());
      counts.push_back({done.function->name, offset, {id, done.traced ? 0 : value}});
    };
    const Work& work = done.work;
    for (size_t op = 0; op < work.traffic.size(); ++op) {
      const auto [bytes, sectors] = work.traffic[op];
      const uint64_t threads = bytes / work.width, requests = (threads + 31) / 32;
      const uint32_t offset =
          offset_of(*done.function, op == 0 ? Instruction::kLoadGlobal : Instruction::kStoreGlobal, 0) +
          static_cast<uint32_t>(code_of(*done.function).empty() || op > 1 ? op * Instruction::kBytes : 0);
      add(offset, kNames[op], requests);
      add(offset, "global_pred_on", threads);
      add(offset, "sectors_mem_global", sectors);
      add(offset, "global_ideal", (bytes + 31) / 32);
      add(offset, "tags_mem_global", std::max(requests, sectors / 4));
      if (work.width != 4) add(offset, "memory_" + std::to_string(8 * work.width) + 'b', requests);
    }
    if (work.conflicts == 0) return;
    constexpr uint32_t kSharedLoad = 1 << 20;
    const uint64_t blocks = done.grid[0];
    add(kSharedLoad, "op_shared_ld", blocks);
    add(kSharedLoad, "shared_pred_on", 32 * blocks);
    add(kSharedLoad, "wavefronts_mem_shared", blocks + work.conflicts);
    add(kSharedLoad, "shared_ideal", blocks);
  }
};

Counter& enabled_in(CUcontext context) {
  Counter& counter = observing<Counter>();
  require(context != nullptr && counter.context == context, CUPTI_ERROR_INVALID_OPERATION);
  wait_for(marks_of(*machine().contexts.find(context)), "SASS metrics");
  return counter;
}

}  // namespace

CUptiResult cuptiSassMetricsGetNumOfMetrics(CUpti_SassMetrics_GetNumOfMetrics_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_SassMetrics_GetNumOfMetrics_Params, params);
    require_counters();
    params->numOfMetrics = kNames.size();
  };
}

CUptiResult cuptiSassMetricsGetMetrics(CUpti_SassMetrics_GetMetrics_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_SassMetrics_GetMetrics_Params, params);
    require(params->numOfMetrics == kNames.size(), CUPTI_ERROR_INVALID_PARAMETER);
    for (size_t id = 0; id < kNames.size(); ++id) params->pMetricsList[id] = {id, kNames[id], ""};
  };
}

CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_SassMetricsSetConfig_Params, params);
    require(observing<Counter>().configured.insert(params->deviceIndex).second,
            CUPTI_ERROR_INVALID_OPERATION);
  };
}

CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_SassMetricsEnable_Params, params);
    require_counters();
    const auto context = machine().contexts.find(params->ctx);
    Counter& counter = observing<Counter>();
    require(context && counter.context == nullptr && counter.configured.contains(context->device),
            CUPTI_ERROR_INVALID_OPERATION);
    if (params->enableLazyPatching == 0) die("eager patching makes earlier graphs fault");
    counter.context = params->ctx;
  };
}

CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_SassMetricsDisable_Params, params);
    Counter& counter = enabled_in(params->ctx);
    counter.context = nullptr;
    counter.patched = nullptr;
    counter.counts.clear();
  };
}

CUptiResult cuptiSassMetricsGetDataProperties(CUpti_SassMetricsGetDataProperties_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_SassMetricsGetDataProperties_Params, params);
    params->numOfPatchedInstructionRecords = enabled_in(params->ctx).counts.size();
    params->numOfInstances = 1;
  };
}

CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params* params) {
  return CUPTI_CALL {
    REQUIRE_PARAMS(CUpti_SassMetricsFlushData_Params, params);
    const auto counts = std::exchange(enabled_in(params->ctx).counts, {});
    require(params->numOfPatchedInstructionRecords == counts.size() && params->numOfInstances == 1,
            CUPTI_ERROR_INVALID_PARAMETER);
    for (size_t i = 0; i < counts.size(); ++i) {
      CUpti_SassMetrics_Data& record = params->pMetricsData[i];
      record.functionName = counts[i].function;
      record.pcOffset = counts[i].offset;
      *record.pInstanceValues = counts[i].value;
    }
  };
}
