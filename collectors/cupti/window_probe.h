#pragma once

#include "collectors/cupti/hot_lines.h"
#include "collectors/cupti/trace_probe.h"

namespace warptally::cupti {

// Takes the PC samples of a job that is visited, in one window in which its launches go on as they like. That
// comes first, as a function that PM sampling has met gives none.
class WindowProbe final : public Probe {
 public:
  WindowProbe(const Shared& shared, HotLines& hot_lines)
      : Probe(shared, {.can_be_given_up = true, .needs_profiler = false}), hot_lines_(hot_lines) {}

  // These need no lock.
  // It gives up where no launch lets it begin for a while.
  bool is_awaited();
  bool has_begun() const { return state_ != State::Awaited; }
  bool is_open() const { return state_ == State::Open; }
  bool is_due() const { return is_open() && steady_ns() >= until_ns_; }

  Reason begin(LaunchCall& call) override;
  void end(LaunchCall& call, bool launched) override;
  // Ends the window.
  bool release() override;

 private:
  enum class State { Awaited, Open, Over };

  double seconds() const;
  Reason fail(const VendorError& error);

  HotLines& hot_lines_;
  std::atomic<State> state_ = State::Awaited;
  std::atomic<uint64_t> until_ns_ = 0;
  Context* context_ = nullptr;
  std::shared_ptr<void> showing_code_;
  std::optional<PcSampler> sampler_;
  uint32_t power_ = 0;
};

}  // namespace warptally::cupti
