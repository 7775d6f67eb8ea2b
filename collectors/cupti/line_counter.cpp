#include "collectors/cupti/line_counter.h"

#include <algorithm>

namespace warptally::cupti {
namespace {

using C = InstructionCounts;

struct Wanted {
  std::string_view name;  // after "smsp__sass_"
  double C::*place;
  bool is_optional = false;
};

constexpr Wanted kWanted[] = {
    {"inst_executed_op_global_ld", &C::loads},
    {"inst_executed_op_global_st", &C::stores},
    {"inst_executed_op_global_atom", &C::atomics},
    {"inst_executed_op_global_red", &C::atomics},
    {"inst_executed_op_ldgsts", &C::async_copies, true},
    {"inst_executed_op_shared_ld", &C::shared_loads},
    {"inst_executed_op_shared_st", &C::shared_stores},
    {"inst_executed_op_shared_atom", &C::shared_atomics},
    {"inst_executed_op_local_ld", &C::local_loads},
    {"inst_executed_op_local_st", &C::local_stores},
    {"inst_executed_op_memory_8b", &C::of_1_byte},
    {"inst_executed_op_memory_16b", &C::of_2_bytes},
    {"inst_executed_op_memory_64b", &C::of_8_bytes},
    {"inst_executed_op_memory_128b", &C::of_16_bytes},
    {"thread_inst_executed_op_global_pred_on", &C::global_threads},
    {"thread_inst_executed_op_ldgsts_pred_on", &C::global_threads, true},
    {"thread_inst_executed_op_shared_pred_on", &C::shared_threads},
    {"sectors_mem_global", &C::sectors},
    {"sectors_mem_global_ideal", &C::fewest_sectors},
    {"sectors_mem_local", &C::local_sectors},
    {"l1tex_tags_mem_global", &C::cache_lines},
    {"l1tex_pipe_lsu_wavefronts_mem_shared", &C::wavefronts},
    {"l1tex_pipe_lsu_wavefronts_mem_shared_ideal", &C::fewest_wavefronts},
};

}  // namespace

void LineCounter::configure(const DeviceFacts& device) {
  const char* chip = device.chip.c_str();
  std::vector<CUpti_SassMetrics_MetricDetails> offered(CUPTI_ASK(api_, cuptiSassMetricsGetNumOfMetrics,
                                                                 CUpti_SassMetrics_GetNumOfMetrics_Params,
                                                                 .pChipName = chip)
                                                           .numOfMetrics);
  CUPTI_ASK(api_, cuptiSassMetricsGetMetrics, CUpti_SassMetrics_GetMetrics_Params, .pChipName = chip,
            .numOfMetrics = offered.size(), .pMetricsList = offered.data());
  std::vector<CUpti_SassMetrics_Config> configs;
  for (const Wanted& wanted : kWanted) {
    const std::string name = fmt::format("smsp__sass_{}", wanted.name);
    const auto found = std::ranges::find(offered, name, &CUpti_SassMetrics_MetricDetails::pMetricName);
    if (found == offered.end() && wanted.is_optional) continue;
    if (found == offered.end()) throw VendorError(fmt::format("CUPTI has no {} for {}", name, chip));
    places_[found->metricId] = wanted.place;
    configs.push_back({found->metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
  }
  auto config = CUPTI_PARAMS(CUpti_SassMetricsSetConfig_Params, .numOfMetricConfig = configs.size(),
                             .pConfigs = configs.data(), .deviceIndex = static_cast<uint32_t>(device.index));
  const CUptiResult status = api_.cuptiSassMetricsSetConfig(&config);
  // CUPTI refuses a device's second configuration, and then still has that of an earlier collection.
  static auto& ever_configured = *new std::set<int>;
  if (!ever_configured.contains(device.index)) api_.check(status, "cuptiSassMetricsSetConfig");
  ever_configured.insert(device.index);
  configured_.insert(device.index);
}

void LineCounter::start(CUcontext context, const DeviceFacts& device) {
  if (!configured_.contains(device.index)) configure(device);
  // Patching everything at once would make the program's graphs fault.
  CUPTI_ASK(api_, cuptiSassMetricsEnable, CUpti_SassMetricsEnable_Params, .ctx = context,
            .enableLazyPatching = 1);
  enabled_.reset(context, [&api = api_](CUcontext enabled) {
    auto disable = CUPTI_PARAMS(CUpti_SassMetricsDisable_Params, .ctx = enabled);
    api.cuptiSassMetricsDisable(&disable);
  });
}

LineCounter::Counts LineCounter::take() {
  const auto enabled = std::move(enabled_);
  const auto size = CUPTI_ASK(api_, cuptiSassMetricsGetDataProperties,
                              CUpti_SassMetricsGetDataProperties_Params, .ctx = enabled.get());
  std::vector<CUpti_SassMetrics_Data> records(size.numOfPatchedInstructionRecords);
  std::vector<CUpti_SassMetrics_InstanceValue> values(records.size() * size.numOfInstances);
  if (values.empty()) return {};
  for (size_t i = 0; i < records.size(); ++i) {
    records[i].structSize = sizeof records[i];
    records[i].pInstanceValues = &values[i * size.numOfInstances];
  }
  CUPTI_ASK(api_, cuptiSassMetricsFlushData, CUpti_SassMetricsFlushData_Params, .ctx = enabled.get(),
            .numOfPatchedInstructionRecords = records.size(), .numOfInstances = size.numOfInstances,
            .pMetricsData = records.data());
  Counts counts;
  for (const auto& record : records) {
    for (const auto& [id, value] : std::span(record.pInstanceValues, size.numOfInstances)) {
      if (const auto place = places_.find(id); value != 0 && place != places_.end())
        counts[{record.functionName, record.pcOffset}].*place->second += static_cast<double>(value);
    }
  }
  return counts;
}

}  // namespace warptally::cupti
