#pragma once

#include <thread>

#include "collectors/driver/calls.h"
#include "collectors/driver/registry.h"
#include "collectors/launch/capture_order.h"
#include "collectors/launch/engine.h"
#include "collectors/launch/gate.h"
#include "collectors/launch/graph_risks.h"
#include "collectors/launch/set_up_time.h"

namespace warptally {

// One side of a driver call, as either of NVIDIA's callback interfaces reports it.
struct DriverCall {
  uint32_t id;
  bool entering;
  const void* params;
  bool succeeded;  // on the way out
  CUcontext context;
  uint32_t correlation = 0;
};

// A launch call from its entry to its return.
struct LaunchCall {
  CallKind kind = CallKind::Other;
  CallArguments arguments;
  Function function;  // only its context, for a graph or an opaque launch
  uint32_t correlation = 0;
  uint64_t seen_ns = 0;     // by us
  uint64_t entered_ns = 0;  // by the driver
  uint64_t host_ns = 0;     // that it spent there
  bool admitted = false;    // by ranges and by start and stop
  Reason wait_risk = why::none;
  bool hides_kernels = false;  // a graph with conditional nodes
  Choice choice;
  Launch launch;  // for a graph or an opaque launch, what its kernels share

  // If sampling picked it, a later launch takes its place.
  void postpone_pick(Sampler& sampler) {
    if (launch.sampled) sampler.postpone(choice);
    launch.sampled = choice.sampled = false;
  }
};

MetricTarget target_for(EngineKind engine, const DeviceFacts& facts);

// What the engines share: following the program through its driver calls, and choosing among its launches.
class WatchingEngine : public Engine {
 public:
  std::chrono::nanoseconds set_up_time() const override { return set_up_.so_far(); }

 protected:
  explicit WatchingEngine(Pipeline pipeline);

  // For the engine's callbacks, inside the barrier.
  void on_driver_call(const DriverCall& call);

  // These two come in pairs, on one thread, unless the first throws. A captured launch gets neither.
  // Between them the engine must be inside the gate, or hold it closed.
  virtual void before_launch(LaunchCall& call) = 0;
  virtual void after_launch(LaunchCall& call, bool launched) = 0;
  // Calls of any other kind. When a capture begins, capturing() is already true.
  virtual void before_call(CallKind kind, const CallArguments& arguments, CUcontext context) = 0;
  virtual void after_call(CallKind /*kind*/, const CallArguments& /*arguments*/, bool /*succeeded*/) {}
  virtual void after_graph_change(const GraphContent& /*content*/) {}
  // The program has seen work end, and is promised that its results are on disk: hands them over.
  virtual void before_settling() {}
  // Of an engine that can start late: see Registry::CodeReader.
  virtual bool read_earlier_code(const Function& /*function*/, std::string_view /*symbol*/,
                                 const Shape& /*shape*/, bool /*is_read*/) {
    return false;
  }
  // Whether to measure a selected launch that the sampler has not picked. It then stands for itself alone.
  virtual bool samples_anyway(const Choice& /*choice*/) { return false; }
  // In place of the first two, for a quiet launch (see quiet_launches.h). It enters the gate, or returns
  // false.
  virtual bool before_quiet_launch() { return false; }
  // Called once for each device, on a launching thread.
  virtual Device describe(const DeviceFacts& facts) = 0;

  // One kernel of a graph or an opaque launch, with its id. None if it is not selected.
  std::optional<Launch> choose_part(const Launch& common, bool admitted, Kernel& kernel, const Shape& shape,
                                    Sampler::Origin origin);
  const std::atomic<bool>& capturing() const { return capturing_; }
  bool is_on_budget() const { return pipeline_.settings.sample.kind == SamplePolicy::Auto; }

  // For the `end` record.
  void report_cost(uint64_t set_up_ns) const;

  // Launches are neither recorded nor numbered.
  bool is_absent() const { return pipeline_.phase != Phase::Recording; }
  bool has_exited() const { return pipeline_.phase == Phase::Exited; }

  const Pipeline pipeline_;
  const Driver& driver_;
  Registry registry_;
  SetUpTime set_up_;
  LaunchGate gate_;

 private:
  using Capture = std::pair<CUstream, std::thread::id>;

  struct ThreadState;

  ThreadState& own_thread() const;
  void enter_call(CallKind kind, const CallArguments& arguments, CUcontext context);
  void leave_call(CallKind kind, const CallArguments& arguments, const DriverCall& call);
  void enter_wait(CallKind kind, CUstream stream, CUcontext context);
  void leave_wait(CallKind kind, CUstream stream, bool succeeded);
  void note_hold(const LaunchCall& call, uint64_t ns);
  void enter_launch(const WatchedCall& watched, const DriverCall& call);
  void leave_launch(bool launched);
  bool enter_quietly(ThreadState& thread, CUcontext context, const CallArguments& arguments);
  void leave_quietly(ThreadState& thread, bool launched);
  bool next_can_be_quiet(const LaunchCall& call) const;
  void prepare(LaunchCall& call, CUcontext context, std::optional<SetUpTime::Span>& set_up);
  void pass_over(LaunchCall& call);
  const Device* device_of(Context& context, std::optional<SetUpTime::Span>& set_up);
  bool is_captured(CUstream stream) const;
  void note_capture(CUstream stream, bool active);
  void note_earlier_capture(bool active);
  void follow_graph(const CallArguments& arguments, CUcontext context);
  const Stack* stack_of_node(const Launch& common, const Kernel& kernel, const Shape& shape) const;

  std::mutex devices_mutex_;
  std::map<CUdevice, Device> devices_;
  std::mutex captures_mutex_;
  std::set<Capture> captures_;
  bool has_earlier_capture_ = false;  // one that began before we watched
  std::atomic<bool> capturing_ = false;
  const uint64_t era_;  // tells this engine's state in a thread from an earlier one's
  GraphRisks graph_risks_;
  CaptureOrder capture_order_;
};

}  // namespace warptally
