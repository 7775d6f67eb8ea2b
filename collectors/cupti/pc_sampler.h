#pragma once

#include <map>
#include <memory>
#include <vector>

#include "collectors/cupti/api.h"

namespace warptally::cupti {

// How often each instruction was seen to start: by its cubin's checksum and its function, and then its
// offset.
using PcSamples = std::map<std::pair<uint64_t, std::string>, std::map<uint64_t, uint64_t>>;

// CUPTI's PC sampling on one context, from construction to take(). Each multiprocessor notes the instruction
// of one warp at an interval. It excludes the Range Profiler and the Sanitizer API. Failures throw
// VendorError.
class PcSampler {
 public:
  // The interval is such that the samples of `cycles`, summed over the multiprocessors, fit the buffer.
  PcSampler(const Api& api, CUcontext context, double cycles);
  PcSampler(const PcSampler&) = delete;

  // Once the kernel has ended.
  PcSamples take();

 private:
  struct Buffer {
    Buffer();
    std::vector<CUpti_PCSamplingStallReason> reasons;
    std::vector<CUpti_PCSamplingPCData> instructions;
    CUpti_PCSamplingData data{};
  };

  uint32_t find_issuing();
  void configure(double cycles);

  const Api& api_;
  uint32_t issuing_ = 0;  // the one state of a warp that we ask for
  Buffer cuptis_, ours_;
  std::shared_ptr<CUctx_st> enabled_;  // ends before the buffer that CUPTI points to
};

}  // namespace warptally::cupti
