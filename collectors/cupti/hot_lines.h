#pragma once

#include "collectors/cupti/kept_code.h"
#include "collectors/cupti/pc_sampler.h"
#include "collectors/driver/registry.h"

namespace warptally::cupti {

// Turns PC samples into records by line. That reads line tables and walks code, which no launch should wait
// for. Any thread may call it.
class HotLines {
 public:
  HotLines(KeptCode& code, Registry& registry, Recorder& recorder)
      : code_(code), registry_(registry), recorder_(recorder) {}

  // Samples name only a function. Without `kernel`, nothing else tells whose they are.
  void add(PcSamples&& all, uint32_t power, const Kernel* kernel = nullptr);
  // Off the launch path.
  void record();

 private:
  struct Unread {
    const Kernel* kernel;
    std::shared_ptr<KeptCode::Copy> code;
    std::string function;
    SampledCode::Samples samples;
    uint32_t power;
  };

  KeptCode& code_;
  Registry& registry_;
  Recorder& recorder_;
  std::mutex mutex_;
  std::vector<Unread> unread_;
};

}  // namespace warptally::cupti
