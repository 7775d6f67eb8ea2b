#pragma once

#include <memory>
#include <optional>

#include "collectors/cubin/sampled_code.h"
#include "collectors/cupti/api.h"

namespace warptally::cupti {

using PcSamples = std::map<std::string, SampledCode::Samples>;  // by function

// CUPTI's PC sampling on one context. Between start() and take(), each multiprocessor notes one warp's
// instruction and state at an interval, and the Range Profiler must be off. A function that was first counted
// while none of these existed never gives samples. Failures throw VendorError.
class PcSampler {
 public:
  static constexpr uint32_t kLongestPower = 31;
  // Reading a sample takes 35 ns, and the GPU's buffer holds 4 million.
  static uint32_t power_for(const DeviceFacts& device, double ns, double most_samples);

  // With an interval of 2 to this power, in cycles.
  PcSampler(const Api& api, CUcontext context, uint32_t power);
  PcSampler(const PcSampler&) = delete;

  void start();
  // It waits for the context's work. None where there were too many for the GPU's buffer.
  std::optional<PcSamples> take();
  // Its context has ended, so CUPTI must not be called.
  void abandon() { is_abandoned_ = true; }

 private:
  struct Buffer {
    explicit Buffer(size_t reasons_each);
    std::vector<CUpti_PCSamplingStallReason> reasons;
    std::vector<CUpti_PCSamplingPCData> instructions;
    CUpti_PCSamplingData data{};
  };

  size_t find_reasons();
  void configure(uint32_t power);

  const Api& api_;
  std::map<uint32_t, std::string> reasons_;  // by CUPTI's index
  std::optional<Buffer> cuptis_, ours_;
  bool is_abandoned_ = false;
  std::shared_ptr<CUctx_st> enabled_;  // ends before the buffer that CUPTI points to
};

}  // namespace warptally::cupti
