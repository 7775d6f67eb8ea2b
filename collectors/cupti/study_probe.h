#pragma once

#include "collectors/cupti/counter_probe.h"
#include "collectors/cupti/line_probe.h"
#include "collectors/cupti/pc_probe.h"
#include "collectors/cupti/repeats.h"
#include "collectors/cupti/study_needs.h"
#include "collectors/driver/graph_content.h"

namespace warptally::cupti {

// Gets a kernel's samples and its counts by line, once it has been counted. They come from repeats of that
// launch where possible, and else from later launches.
class StudyProbe final : public Probe {
 public:
  StudyProbe(const Shared& shared, CounterProbe& counter_probe, Registry& registry, LaunchGate& gate,
             std::function<void()> read_counts);

  // These need no lock.
  void module_loaded(LoadedCode::LoadId id, std::string_view cubin, std::span<const ScannedKernel> kernels);
  void module_unloading(LoadedCode::LoadId id) { code_.remove(id); }
  void watch_calls(Session& session) { repeats_.watch_calls(session); }
  void note_call(uint32_t id, bool is_capturing) { repeats_.note_call(id, is_capturing); }
  void note_counted(const Launch& launch) { needs_.note_counted(launch); }
  HotLines& hot_lines() { return hot_lines_; }
  void note_graph(const GraphContent& content);
  // For each launch: whether this probe should have it. It may postpone the launch's pick.
  bool wants(LaunchCall& call);

  Reason obstacle(const LaunchCall& call) override;
  Reason begin(LaunchCall& call) override;
  void end(LaunchCall& call, bool launched) override;
  void follow_up(LaunchCall& call) override;

 private:
  using Step = StudyNeeds::Step;

  bool wants_replay(CUgraphExec graph);
  Reason begin_count(LaunchCall& call);
  Reason begin_later(LaunchCall& call);
  Probe& probe_for(const StudyNeeds::Need& need);
  void hold_trace(bool held);

  CounterProbe& counter_probe_;
  const std::function<void()> read_counts_;  // it takes the gate's lock
  KeptCode code_;
  HotLines hot_lines_;
  StudyNeeds needs_{plan_};
  Repeats repeats_;
  PcProbe pc_probe_{*this, hot_lines_};
  LineProbe line_probe_{*this, code_};
  Probe* current_ = nullptr;
  uint64_t began_ns_ = 0;
  std::optional<Launch> counted_;  // the launch to repeat

  std::mutex graphs_mutex_;
  bool has_new_graph_ = false;  // with a kernel that has line information
  // For each graph since, how long a replay is taken to last. 0 once it has been sampled.
  std::map<CUgraphExec, double> replay_ns_;
};

}  // namespace warptally::cupti
