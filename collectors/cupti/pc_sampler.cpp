#include "collectors/cupti/pc_sampler.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace warptally::cupti {
namespace {

// A buffer that overflows gives nothing at all. This one holds four times the samples that we aim for.
constexpr size_t kHardwareBufferBytes = 32 << 20;
constexpr double kMostSamples = 1e6;
constexpr size_t kInstructionsAtOnce = 4096;
constexpr size_t kReasonsEach = 4;  // we ask for one, and leave room in case CUPTI adds its own
constexpr std::string_view kIssuing = "smsp__pcsamp_warps_issue_stalled_selected";

}  // namespace

PcSampler::Buffer::Buffer() : reasons(kReasonsEach * kInstructionsAtOnce), instructions(kInstructionsAtOnce) {
  for (size_t i = 0; i < instructions.size(); ++i) {
    instructions[i].size = sizeof(CUpti_PCSamplingPCData);
    instructions[i].stallReason = &reasons[kReasonsEach * i];
  }
  data.size = sizeof data;
  data.collectNumPcs = instructions.size();
  data.pPcData = instructions.data();
}

PcSampler::PcSampler(const Api& api, CUcontext context, double cycles) : api_(api) {
  api_.load_perfworks();
  CUpti_PCSamplingEnableParams enable{CUpti_PCSamplingEnableParamsSize, nullptr, context};
  CUPTI_CHECKED(api_, cuptiPCSamplingEnable, &enable);
  enabled_.reset(context, [&api](CUcontext enabled) {
    CUpti_PCSamplingDisableParams disable{CUpti_PCSamplingDisableParamsSize, nullptr, enabled};
    api.cuptiPCSamplingDisable(&disable);
  });
  issuing_ = find_issuing();
  configure(cycles);
  CUpti_PCSamplingStartParams start{CUpti_PCSamplingStartParamsSize, nullptr, context};
  CUPTI_CHECKED(api_, cuptiPCSamplingStart, &start);
}

uint32_t PcSampler::find_issuing() {
  size_t count = 0;
  CUpti_PCSamplingGetNumStallReasonsParams counting{CUpti_PCSamplingGetNumStallReasonsParamsSize, nullptr,
                                                    enabled_.get(), &count};
  CUPTI_CHECKED(api_, cuptiPCSamplingGetNumStallReasons, &counting);
  std::vector<uint32_t> indices(count);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
  std::vector<char*> names(count);
  std::ranges::transform(texts, names.begin(), [](auto& text) { return text.data(); });
  CUpti_PCSamplingGetStallReasonsParams listing{CUpti_PCSamplingGetStallReasonsParamsSize,
                                                nullptr,
                                                enabled_.get(),
                                                count,
                                                indices.data(),
                                                names.data()};
  CUPTI_CHECKED(api_, cuptiPCSamplingGetStallReasons, &listing);
  const auto found = std::find(names.begin(), names.end(), kIssuing);
  if (found == names.end()) throw VendorError("This GPU's samples do not show which instructions start");
  return indices[found - names.begin()];
}

void PcSampler::configure(double cycles) {
  std::vector<CUpti_PCSamplingConfigurationInfo> attributes;
  const auto set = [&](CUpti_PCSamplingConfigurationAttributeType type) -> auto& {
    return attributes.emplace_back(CUpti_PCSamplingConfigurationInfo{type}).attributeData;
  };
  const auto power =
      static_cast<uint32_t>(std::clamp(std::ceil(std::log2(cycles / kMostSamples)), 8.0, 31.0));
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD).samplingPeriodData = {power};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON).stallReasonData = {1, &issuing_};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE).hardwareBufferSizeData = {
      kHardwareBufferBytes};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL).enableStartStopControlData = {1};
  set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER).samplingDataBufferData = {
      &cuptis_.data};
  CUpti_PCSamplingConfigurationInfoParams params{CUpti_PCSamplingConfigurationInfoParamsSize, nullptr,
                                                 enabled_.get(), attributes.size(), attributes.data()};
  CUPTI_CHECKED(api_, cuptiPCSamplingSetConfigurationAttribute, &params);
  for (const auto& attribute : attributes)
    api_.check(attribute.attributeStatus, "cuptiPCSamplingSetConfigurationAttribute");
}

PcSamples PcSampler::take() {
  CUpti_PCSamplingStopParams stop{CUpti_PCSamplingStopParamsSize, nullptr, enabled_.get()};
  CUPTI_CHECKED(api_, cuptiPCSamplingStop, &stop);
  PcSamples all;
  do {
    CUpti_PCSamplingGetDataParams params{CUpti_PCSamplingGetDataParamsSize, nullptr, enabled_.get(),
                                         &ours_.data};
    CUPTI_CHECKED(api_, cuptiPCSamplingGetData, &params);
    if (ours_.data.hardwareBufferFull != 0) throw VendorError("The GPU's buffer of samples overflowed");
    // CUPTI's trace records share the functions' names, so we must not free them.
    for (const auto& each : std::span(ours_.instructions).first(ours_.data.totalNumPcs)) {
      for (const auto& reason : std::span(each.stallReason, each.stallReasonCount)) {
        if (reason.pcSamplingStallReasonIndex == issuing_)
          all[{each.cubinCrc, each.functionName}][each.pcOffset] += reason.samples;
      }
    }
  } while (ours_.data.remainingNumPcs != 0 && ours_.data.totalNumPcs != 0);
  return all;
}

}  // namespace warptally::cupti
