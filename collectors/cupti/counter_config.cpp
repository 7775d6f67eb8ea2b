#include "collectors/cupti/counter_config.h"

#include <algorithm>

namespace warptally::cupti {

CounterConfig::CounterConfig(const Api& api, const std::string& chip, std::span<const uint8_t> availability)
    : api_(api) {
  auto init = CUPTI_PARAMS(CUpti_Profiler_Host_Initialize_Params);
  init.profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER;
  init.pChipName = chip.c_str();
  init.pCounterAvailabilityImage = availability.empty() ? nullptr : availability.data();
  CUPTI_CHECKED(api_, cuptiProfilerHostInitialize, &init);
  host_.reset(init.pHostObject, [&api](CUpti_Profiler_Host_Object* host) {
    auto params = CUPTI_PARAMS(CUpti_Profiler_Host_Deinitialize_Params);
    params.pHostObject = host;
    api.cuptiProfilerHostDeinitialize(&params);
  });
}

bool CounterConfig::has(const std::string& name) const {
  const size_t dot = name.find('.');
  if (dot == std::string::npos) return false;
  const std::string base = name.substr(0, dot);
  auto properties = CUPTI_PARAMS(CUpti_Profiler_Host_GetMetricProperties_Params);
  properties.pHostObject = host_.get();
  properties.pMetricName = base.c_str();
  if (api_.cuptiProfilerHostGetMetricProperties(&properties) != CUPTI_SUCCESS) return false;

  auto suffixes = CUPTI_PARAMS(CUpti_Profiler_Host_GetSubMetrics_Params);
  suffixes.pHostObject = host_.get();
  suffixes.metricType = properties.metricType;
  suffixes.pMetricName = base.c_str();
  CUPTI_CHECKED(api_, cuptiProfilerHostGetSubMetrics, &suffixes);
  return std::any_of(suffixes.ppSubMetrics, suffixes.ppSubMetrics + suffixes.numOfSubmetrics,
                     [&](const char* suffix) { return name.compare(dot, std::string::npos, suffix) == 0; });
}

void CounterConfig::schedule(std::vector<std::string> names) {
  names_ = std::move(names);
  for (const auto& name : names_) name_pointers_.push_back(name.c_str());

  auto add = CUPTI_PARAMS(CUpti_Profiler_Host_ConfigAddMetrics_Params);
  add.pHostObject = host_.get();
  add.ppMetricNames = name_pointers_.data();
  add.numMetrics = name_pointers_.size();
  CUPTI_CHECKED(api_, cuptiProfilerHostConfigAddMetrics, &add);

  auto size = CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImageSize_Params);
  size.pHostObject = host_.get();
  CUPTI_CHECKED(api_, cuptiProfilerHostGetConfigImageSize, &size);
  image_.resize(size.configImageSize);

  auto image = CUPTI_PARAMS(CUpti_Profiler_Host_GetConfigImage_Params);
  image.pHostObject = host_.get();
  image.configImageSize = image_.size();
  image.pConfigImage = image_.data();
  CUPTI_CHECKED(api_, cuptiProfilerHostGetConfigImage, &image);

  auto passes = CUPTI_PARAMS(CUpti_Profiler_Host_GetNumOfPasses_Params);
  passes.configImageSize = image_.size();
  passes.pConfigImage = image_.data();
  CUPTI_CHECKED(api_, cuptiProfilerHostGetNumOfPasses, &passes);
  passes_ = passes.numOfPasses;
}

void CounterConfig::evaluate(std::span<const uint8_t> counter_data, size_t range, std::span<double> values) {
  auto params = CUPTI_PARAMS(CUpti_Profiler_Host_EvaluateToGpuValues_Params);
  params.pHostObject = host_.get();
  params.pCounterDataImage = counter_data.data();
  params.counterDataImageSize = counter_data.size();
  params.rangeIndex = range;
  params.ppMetricNames = name_pointers_.data();
  params.numMetrics = name_pointers_.size();
  params.pMetricValues = values.data();
  CUPTI_CHECKED(api_, cuptiProfilerHostEvaluateToGpuValues, &params);
}

}  // namespace warptally::cupti
