#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "collectors/cubin/sampled_code.h"
#include "collectors/cupti/pc_sampler.h"
#include "collectors/driver/context.h"

namespace warptally::cupti {

// Which source lines run a kernel's instructions, for `explain`'s second run. A sampled launch runs alone, at
// full speed, and nothing is held between launches. begin() and end() need the launch gate.
class HotLines {
 public:
  HotLines(const Api& api, const Settings& settings, Recorder& recorder)
      : api_(api), settings_(settings), recorder_(recorder) {}

  void module_loaded(std::string_view cubin);

  // With the context drained. False if the launch is not sampled.
  bool begin(const Launch& launch, const Context& context);
  void end(const Launch& launch, Context& context);

 private:
  std::vector<HotLineRecord> by_line(const Kernel& kernel, const PcSamples& all);
  void fail(const VendorError& error);

  const Api& api_;
  const Settings& settings_;
  Recorder& recorder_;
  std::mutex mutex_;
  // The cubins of the kernels to sample, by CUPTI's checksum, as two modules can have a kernel of one name.
  std::map<uint64_t, SampledCode> code_;
  std::map<const Kernel*, int> tries_;
  std::optional<PcSampler> sampler_;
};

}  // namespace warptally::cupti
