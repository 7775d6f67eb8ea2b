#pragma once

#include <map>

#include "collectors/cupti/pm_sampler.h"
#include "collectors/cupti/trace_probe.h"
#include "collectors/driver/gpu_sharing.h"

namespace warptally::cupti {

// What PM sampling found for the kernels of one launch call.
struct SampledReplay {
  const Device* device = nullptr;         // with the plan that PM sampling can serve
  std::multimap<uint64_t, Share> shares;  // by each kernel's start

  // To a kernel of that call.
  void apply(uint64_t start_ns, Launch& kernel) const;
};

// Gives bounds by PM sampling. A replay of a graph, or a kernel, runs alone and at full speed while the GPU's
// counters are read at an interval. The trace says which samples are whose.
class PmProbe final : public Probe {
 public:
  PmProbe(const Shared& shared, GpuSharing& sharing)
      : Probe(shared,
              {.can_be_given_up = true, .needs_profiler = true, .later_cost_ns = shared.plan_.hand_over_ns}),
        sharing_(sharing) {}

  Reason obstacle(const LaunchCall& call) override;
  Reason begin(LaunchCall& call) override;
  void end(LaunchCall& call, bool launched) override;
  bool release() override;

  // These need no lock. A graph is sampled by whole replays, whose choice goes where a kernel's would.
  void choose_replay(LaunchCall& call);
  void forget(CUgraphExec handle);

  std::function<void(const Launch&)> on_counted;  // if set, sees each plain launch with its inputs

 private:
  // What is kept of each executable graph, or kernel.
  struct Subject {
    std::shared_ptr<Series> replays;
    uint64_t interval_ns = 2000;
    int retries = 0;
    bool is_endless = false;  // one did not end in time
  };
  struct OfDevice {
    Device sampled{{}, {{}, {}}};
    std::unique_ptr<CounterConfig> config;
    Reason failure = why::none;
  };

  std::shared_ptr<Subject> subject_of(const LaunchCall& call);
  Reason read(LaunchCall& call, SampledReplay& result);
  void retry_if_cut_short(LaunchCall& call, std::span<const TimeSpan> kernels, const SampledReplay& result);
  std::vector<PmSample> take(std::span<const TimeSpan> kernels);
  Reason fail(const VendorError& error);

  GpuSharing& sharing_;
  std::map<int, OfDevice> devices_;
  OfDevice* current_ = nullptr;
  std::unique_ptr<PmSampler> sampler_;
  std::mutex subjects_mutex_;
  std::map<const void*, std::shared_ptr<Subject>> subjects_;
};

}  // namespace warptally::cupti
