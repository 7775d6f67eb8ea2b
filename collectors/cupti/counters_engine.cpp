#include "collectors/cupti/counters_engine.h"

#include <fmt/format.h>

#include <utility>

#include "collectors/cupti/api_timer.h"
#include "collectors/cupti/counter_access.h"
#include "collectors/cupti/counting.h"
#include "collectors/cupti/hot_lines.h"
#include "collectors/cupti/pacing.h"
#include "collectors/cupti/replay_limit.h"
#include "collectors/cupti/replay_sampling.h"
#include "collectors/cupti/session.h"
#include "collectors/cupti/timing_join.h"
#include "collectors/driver/gpu_sharing.h"
#include "collectors/driver/graph_content.h"
#include "collectors/launch/barrier.h"
#include "collectors/launch/callback_target.h"
#include "collectors/launch/wakers.h"
#include "collectors/launch/watching_engine.h"

namespace warptally::cupti {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBatch = 32;
// Starting the profiler for the bounds takes 45 ms, and a counted launch 1 ms. New kernels come in bursts, so
// after one it stays on for this many launches.
constexpr int kBurst = 16;
constexpr double kHandOverNs = 300e6;
constexpr uint32_t kLaunchesPerCheck = 1024;
constexpr auto kLastWait = 5s;  // for the kernels of a collection that ends before its process

enum class Mode { Plain, Trial, Counted, Replay, Hot };

// Of the launch that this thread is in.
thread_local Mode mode = Mode::Plain;

thread_local uint32_t timed_launches = 0;

class CountersEngine final : public WatchingEngine {
 public:
  CountersEngine(const Pipeline& pipeline, const Api& api);

  void subscribe();
  void start() override;
  void pause() override;
  Ended end() override;
  std::chrono::milliseconds poll_interval() const override { return 250ms; }
  void poll() override;
  void follow_switch() override;
  bool flush() override;
  void finish() override;

 private:
  // How a device's metrics are counted, or why they are not.
  struct Schedule {
    std::unique_ptr<CounterConfig> config;
    Reason failure = why::none;
  };

  static void CUPTIAPI callback(void* /*unused*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void* data);
  void on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  void on_api(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& data);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data);
  void on_part(const PendingLaunch& call, const KernelRun& run);

  void before_launch(LaunchCall& call) override;
  void after_launch(LaunchCall& call, bool launched) override;
  bool before_quiet_launch(CUstream stream) override;
  void after_quiet_launch() override { counting_.end_plain(); }
  void before_call(CallKind kind, const CallArguments& arguments, CUcontext context) override;
  void after_call(CallKind kind, const CallArguments& arguments, bool succeeded) override;
  Device describe(const DeviceFacts& known) override;
  bool samples_anyway(const Choice& choice) override;

  bool is_recording() const { return !is_absent() && pipeline_.selector.filter.is_started(); }
  Mode choose_mode(LaunchCall& call);
  Mode choose_replay_mode(LaunchCall& call);
  Mode begin_replay(LaunchCall& call);
  Mode begin_hot(LaunchCall& call);
  std::shared_ptr<ReplaySampling::Graph> graph_of(const LaunchCall& call);
  void end_replay(LaunchCall& call, bool launched, SampledReplay& result);
  void end_trial(LaunchCall& call, bool launched);
  ScheduledPlan open(DeviceFacts& facts);
  Schedule& schedule_of(int device);
  uint32_t stream_id(const LaunchCall& call);
  void await_contexts(std::chrono::nanoseconds limit);
  void drain_contexts(std::chrono::nanoseconds limit);
  void release_profiler();
  void hand_over_rest();

  const Api& api_;
  TimingJoin timing_;
  ActivityTrace trace_;
  Session session_{api_, {&trace_, &counting_, &replays_}};
  Counting counting_;
  ReplaySampling replays_{session_, pipeline_.recorder, pipeline_.settings.metrics};
  HotLines hot_lines_{api_, pipeline_.settings, pipeline_.recorder};
  std::optional<Pacing> pacing_;
  GpuSharing sharing_;
  std::atomic<int> burst_left_ = 0;
  Stopwatch::Total scanning_ns_ = 0;
  Wakers wakers_;
  ReplayLimit replay_limit_;
  std::once_flag first_count_;
  std::atomic<bool> has_profiler_ = false;
  bool is_subscribed_ = false;
  bool has_sampled_ = false;  // under the launch gate
  std::mutex schedules_mutex_;
  std::map<int, Schedule> schedules_;
};

CallbackTarget<CountersEngine> the_engine;

bool is_api(CUpti_CallbackDomain domain) {
  return domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API;
}

size_t batch_size(const Pipeline& pipeline) {
  if (pipeline.settings.metrics.is_bounds()) return 2 * kBatch;
  return pipeline.settings.sample.kind == SamplePolicy::All && pipeline.selector.filter.takes_everything()
             ? kBatch
             : 1;
}

CountersEngine::CountersEngine(const Pipeline& pipeline, const Api& api)
    : WatchingEngine(pipeline),
      api_(api),
      timing_(pipeline.recorder,
              [this](const PendingLaunch& call, const KernelRun& run) { on_part(call, run); }),
      trace_(
          api, pipeline.recorder, [this](std::span<const KernelRun> runs) { timing_.add(runs); },
          [this] {
            return ActivityTrace::Wanted{!paused_ && (!pacing_ || pacing_->traces()), is_recording()};
          }),
      counting_(session_, driver_, pipeline.recorder, batch_size(pipeline), capturing(), set_up_),
      replay_limit_(driver_, pipeline.recorder, pipeline.settings.replay_limit) {
  if (Pacing::applies_to(pipeline.settings)) pacing_.emplace(pipeline_, trace_, counting_, capturing());
  if (pipeline.is_late) wakers_.note(CallKind::ShareMemory, {});  // we have not seen what the program set up
}

void CountersEngine::subscribe() try {
  the_engine.set(this);
  is_subscribed_ = true;
  session_.start(callback, nullptr, pipeline_.settings.api);
} catch (const VendorError& error) {
  pipeline_.recorder.notify(why::collection_failed, error.what());
}

void CountersEngine::start() {
  paused_ = ending_ = false;
  if (is_subscribed_) return follow_switch();
  finished_ = false;
  auto init = CUPTI_PARAMS(CUpti_Profiler_Initialize_Params);
  if (has_profiler_) CUPTI_CHECKED(api_, cuptiProfilerInitialize, &init);
  subscribe();
}

void CountersEngine::pause() {
  paused_ = true;
  counting_.rest();
  follow_switch();
}

// While the profiler is initialised, the driver lets only one thread launch at a time.
void CountersEngine::release_profiler() {
  replays_.release_counters();
  auto params = CUPTI_PARAMS(CUpti_Profiler_DeInitialize_Params);
  if (has_profiler_) api_.cuptiProfilerDeInitialize(&params);  // which fails where it is not initialised
}

Engine::Ended CountersEngine::end() {
  if (finished_) return finish(), Ended::Bound;  // CUPTI has given up, and must not be called
  Recorder* recorder = &pipeline_.recorder;
  if (!ending_.exchange(true)) {
    poll_until(kLastWait, [&] { return !is_setting_up(); });
    barrier(recorder, [&] {
      drain_contexts(kLastWait);
      counting_.finish();
      trace_.flush(true);
    });
    timing_.give_up();
  }
  if (is_setting_up()) return Ended::NotYet;  // it would initialise the profiler after we have let go
  const bool is_free = counting_.let_go([&] {
    barrier(recorder, [&] { trace_.end(); });
    release_profiler();
  });
  if (!is_free) return Ended::NotYet;
  finished_ = true;
  hand_over_rest();
  const bool has_left = barrier(recorder, [&] { session_.end(); });
  is_subscribed_ = false;
  forget_calls();
  ApiTimer::forget_calls();
  registry_.forget_handles();
  wakers_.note(CallKind::ShareMemory, {});  // we will not see what the program sets up meanwhile
  const bool is_unreachable = the_engine.withdraw() && ActivityTrace::withdraw();
  return has_left && is_unreachable ? Ended::Free : Ended::Bound;
}

void CountersEngine::callback(void* /*unused*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void* data) {
  if (is_api(domain) && inside_warptally) return;
  the_engine.visit([&](CountersEngine& engine) {
    barrier(&engine.pipeline_.recorder, [&] { engine.on_callback(domain, id, data); });
  });
}

void CountersEngine::on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (is_api(domain)) return on_api(domain, id, *static_cast<const CUpti_CallbackData*>(data));
  if (finished_) return;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
  if (domain != CUPTI_CB_DOMAIN_STATE) return;
  finished_ = true;  // CUPTI has given up, and its objects are gone
  const char* message = static_cast<const CUpti_StateData*>(data)->notification.message;
  throw VendorError(
      fmt::format("CUPTI stopped after a fatal error: {}", message != nullptr ? message : "no cause given"));
}

void CountersEngine::on_api(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const CUpti_CallbackData& data) {
  std::optional<ApiTimer> timer;
  if (pipeline_.settings.api) timer.emplace(pipeline_.recorder, data, is_recording());
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
  const bool entering = data.callbackSite == CUPTI_API_ENTER;
  const bool succeeded = !entering && *static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS;
  on_driver_call({id, entering, data.functionParams, succeeded, data.context, data.correlationId});
}

void CountersEngine::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    pipeline_.activate();
    wakers_.note_contexts(1);
    follow_switch();
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    wakers_.note_contexts(-1);
    if (const Context* context = registry_.context_ending(data.context)) counting_.context_ending(*context);
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
    const Stopwatch watch(scanning_ns_);
    registry_.module_loaded({module.pCubin, module.cubinSize});
    if (pipeline_.settings.hot_lines_ns) hot_lines_.module_loaded({module.pCubin, module.cubinSize});
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    counting_.note_unloading();
    registry_.module_unloading();
  }
}

void CountersEngine::follow_switch() {
  if (!finished_) trace_.follow();
}

void CountersEngine::on_part(const PendingLaunch& call, const KernelRun& run) {
  const bool by_replay = call.launch.graph && pipeline_.settings.metrics.is_bounds();
  auto part = choose_part(call.launch, call.wanted, registry_.kernel(run.symbol), run.shape,
                          by_replay ? Sampler::Origin::NodeOfReplay : Sampler::Origin::Node);
  if (!part) return;
  if (call.replay) {
    call.replay->apply(run.start_ns, *part);
  } else if (part->sampled && !part->device->plan.inputs().empty()) {
    part->unmeasured = part->graph ? why::graph_node : why::unsupported_launch;
  }
  TimingJoin::apply(run, *part);
  pipeline_.recorder.submit(std::move(*part));
}

CountersEngine::Schedule& CountersEngine::schedule_of(int device) {
  const std::lock_guard lock(schedules_mutex_);
  return schedules_[device];
}

ScheduledPlan CountersEngine::open(DeviceFacts& facts) {
  int under_mps = 0;
  driver_.cuDeviceGetAttribute(&under_mps, CU_DEVICE_ATTRIBUTE_MPS_ENABLED, facts.index);
  if (under_mps != 0) throw VendorError("The program runs under MPS", CUPTI_ERROR_NOT_SUPPORTED);
  const auto kept = pacing_ ? pacing_->keep_profiler() : std::unique_lock<std::mutex>();
  has_profiler_ = true;
  facts.chip = open_counters(api_, facts.index);
  const MetricRequest& metrics = pipeline_.settings.metrics;
  if (metrics.is_bounds()) sharing_.look();
  return (metrics.is_bounds() ? schedule_one_pass : schedule_all)(
      metrics, target_for(EngineKind::Counters, facts), [&] { return configure_counters(api_, facts.chip); });
}

Device CountersEngine::describe(const DeviceFacts& known) {
  const Stopwatch watch(counting_.costs.set_up);
  DeviceFacts facts = known;
  facts.cupti_version = api_.version;
  const MetricRequest& metrics = pipeline_.settings.metrics;
  Schedule& schedule = schedule_of(facts.index);
  std::optional<MetricPlan> plan;
  size_t passes = 0;
  try {
    if (!metrics.empty()) {
      ScheduledPlan scheduled = open(facts);
      plan = scheduled.plan;
      schedule.config = std::move(scheduled.config);
      passes = schedule.config->passes();
    }
  } catch (const VendorError& error) {
    schedule.failure = counters_failure(error);
    pipeline_.recorder.notify(schedule.failure, fmt::format("{}, so kernels are only timed", error.what()));
  }
  if (passes > 1 && pipeline_.settings.replay == Replay::None) schedule.failure = why::needs_replay;
  if (!metrics.empty()) pipeline_.finish_first();
  return {facts, plan ? *plan : MetricPlan(metrics, target_for(EngineKind::Counters, facts)), passes};
}

// The replay's choice goes where a kernel's would.
Mode CountersEngine::choose_replay_mode(LaunchCall& call) {
  call.choice = pipeline_.selector.sampler.choose_replay(graph_of(call)->replays);
  return call.choice.sampled ? begin_replay(call) : Mode::Plain;
}

std::shared_ptr<ReplaySampling::Graph> CountersEngine::graph_of(const LaunchCall& call) {
  return call.launch.graph ? replays_.graph(*call.arguments.exec) : replays_.graph(call.function.kernel);
}

Mode CountersEngine::begin_replay(LaunchCall& call) {
  Context& context = *call.function.context;
  Reason& obstacle = call.launch.unmeasured = schedule_of(context.device).failure;
  if (obstacle == why::none) obstacle = counting_.begin_alone(context, call.arguments.stream);
  if (obstacle != why::none) return Mode::Plain;
  const Stopwatch watch(counting_.costs.set_up);
  std::optional<SetUpTime::Span> first;
  if (!std::exchange(has_sampled_, true)) first.emplace(set_up_);
  obstacle = replays_.begin(*call.launch.device, target_for(EngineKind::Counters, call.launch.device->facts),
                            *graph_of(call));
  if (obstacle == why::none) return Mode::Replay;
  counting_.end_alone();
  return Mode::Plain;
}

void CountersEngine::end_replay(LaunchCall& call, bool launched, SampledReplay& result) {
  const Stopwatch watch(counting_.costs.reading);
  const auto nodes = [&] {
    // The samples hold every process's work. Reading them takes so long that another could be gone by then.
    // But all launching threads wait meanwhile, which a server that we only visit should be spared.
    if (call.launch.graph && !pipeline_.is_late) sharing_.look();
    call.launch.caveats |= sharing_.caveat();
    trace_.flush(false);
    return timing_.early_runs(call.correlation);
  };
  const bool is_whole = replays_.end(*call.function.context, *graph_of(call), nodes, result);
  counting_.end_alone();
  std::call_once(first_count_, pipeline_.finish_first);
  if (!launched) return;
  // Taking the counters from the Range Profiler, and giving them back, is part of the cost.
  pipeline_.selector.sampler.charge(*call.choice.series, static_cast<double>(steady_ns() - call.entered_ns) +
                                                             (pipeline_.is_late ? 0 : kHandOverNs));
  if (is_whole) return;
  result.weight = 1;
  --call.choice.weight;
  pipeline_.selector.sampler.postpone(call.choice);
}

// Stopping the samples may wait for the kernel, and cannot be given up.
Mode CountersEngine::begin_hot(LaunchCall& call) {
  Context& context = *call.function.context;
  if (call.function.kernel->may_wait() || counting_.begin_alone(context, call.arguments.stream) != why::none)
    return Mode::Plain;
  if (hot_lines_.begin(call.launch, context)) return Mode::Hot;
  counting_.end_alone();
  return Mode::Plain;
}

bool CountersEngine::samples_anyway(const Choice& choice) {
  if (!pipeline_.settings.metrics.is_bounds() || !is_on_budget()) return false;
  if (choice.is_first) burst_left_ = kBurst;
  return !choice.sampled && counting_.is_started() && burst_left_ > 0 && burst_left_-- > 0;
}

Mode CountersEngine::choose_mode(LaunchCall& call) {
  Launch& launch = call.launch;
  if ((launch.measured() || (launch.graph && pipeline_.is_late)) && pipeline_.settings.metrics.is_bounds()) {
    const Stopwatch watch(counting_.costs.reading);
    sharing_.look_if_due();
  }
  launch.caveats |= sharing_.caveat();
  if (launch.graph && pipeline_.settings.metrics.is_bounds()) return choose_replay_mode(call);
  if (launch.measured() && pipeline_.settings.hot_lines_ns) return begin_hot(call);
  if (!launch.measured() || launch.device->plan.inputs().empty()) return Mode::Plain;
  Context& context = *call.function.context;
  const Schedule& schedule = schedule_of(context.device);
  if (schedule.failure != why::none) {
    launch.unmeasured = schedule.failure;
    return Mode::Plain;
  }
  // A counted launch cannot be given up, and a sampled one can. So that is the way for code that we never
  // saw.
  if (pipeline_.is_late && pipeline_.settings.metrics.is_bounds()) return begin_replay(call);
  if (call.function.kernel->may_wait_unseen() && !call.function.kernel->named) {
    launch.unmeasured = why::early_code;
    return Mode::Plain;
  }
  // A cooperative kernel polls for its own blocks, which are all resident, and does so at the GPU's scope.
  Kernel& kernel = *call.function.kernel;
  if (kernel.may_wait() && !kernel.named && (!call.arguments.cooperative || kernel.has(kPollsSystem))) {
    if (wakers_.could_wake(call.arguments.stream)) kernel.trial = Trial::Unsafe;
    // The trial finds the waits that nothing foretold, such as one for a stream that is yet to be made.
    if (kernel.trial != Trial::Finished) {
      launch.unmeasured = why::may_wait;
      return kernel.trial == Trial::None && counting_.begin_alone(context, call.arguments.stream) == why::none
                 ? Mode::Trial
                 : Mode::Plain;
    }
  }
  if (const size_t passes = schedule.config->passes(); passes > 1 && !capturing())
    launch.unmeasured = replay_limit_.obstacle(passes);
  const auto begin = [&] {
    return counting_.begin_counted(context, call.arguments.stream, *schedule.config, kernel);
  };
  if (launch.unmeasured == why::none) launch.unmeasured = pacing_ ? pacing_->with_counters(begin) : begin();
  return launch.unmeasured == why::none ? Mode::Counted : Mode::Plain;
}

uint32_t CountersEngine::stream_id(const LaunchCall& call) {
  CUstream stream = call.arguments.stream;
  const bool per_thread = stream == CU_STREAM_PER_THREAD;
  if (per_thread || stream == CU_STREAM_LEGACY) stream = nullptr;
  uint32_t id = 0;
  const CUptiResult status =
      api_.cuptiGetStreamIdEx(call.function.context->handle, stream, per_thread ? 1 : 0, &id);
  if (status != CUPTI_SUCCESS &&
      status != CUPTI_ERROR_INVALID_STREAM) {  // the driver will refuse a bad stream
    pipeline_.recorder.notify(
        why::collection_failed,
        fmt::format("cuptiGetStreamIdEx failed ({}), so a launch's stream is given as 0",
                    static_cast<int>(status)));
  }
  return id;
}

void CountersEngine::before_launch(LaunchCall& call) {
  if (call.launch.sampled || (call.choice.selected && pipeline_.settings.trace))
    call.launch.stream = stream_id(call);
  wakers_.note_launch(call.arguments.stream);
  mode = choose_mode(call);
  if (mode == Mode::Plain) counting_.begin_plain();
  if (mode == Mode::Plain && pacing_ && !is_absent()) pacing_->before_plain(call);
  if (mode != Mode::Counted && pacing_ && !pacing_->traces()) call.launch.untimed = why::between_windows;
  if (mode == Mode::Counted) ApiTimer::spoil();
}

bool CountersEngine::before_quiet_launch(CUstream stream) {
  wakers_.note_launch(stream);
  return pacing_ && pacing_->begin_quiet();
}

void CountersEngine::end_trial(LaunchCall& call, bool launched) {
  const bool finished = call.function.context->drain(200ms) == why::none;
  counting_.end_alone();
  if (!launched) return;
  call.function.kernel->trial = finished ? Trial::Finished : Trial::Unsafe;
  if (!finished) return;
  pipeline_.selector.sampler.postpone(call.choice);
  call.launch.weight = 0;
}

void CountersEngine::after_launch(LaunchCall& call, bool launched) {
  const Mode ended = std::exchange(mode, Mode::Plain);
  if (ended == Mode::Counted) {
    counting_.costs.launching += call.host_ns;
    call.launch.untimed = why::instrumented;
    const auto [ns, renewing_ns] = counting_.end_counted(launched ? &call.launch : nullptr);
    if (launched)
      pipeline_.selector.sampler.charge(*call.choice.series, static_cast<double>(ns - renewing_ns),
                                        static_cast<double>(renewing_ns));
    return std::call_once(first_count_, pipeline_.finish_first);
  }
  std::shared_ptr<SampledReplay> replay;
  if ((call.launch.graph && call.choice.sampled) || ended == Mode::Replay)
    replay = std::make_shared<SampledReplay>(SampledReplay{
        .weight = call.choice.weight, .failure = std::exchange(call.launch.unmeasured, why::none)});
  if (ended == Mode::Plain) counting_.end_plain();
  if (ended == Mode::Trial) end_trial(call, launched);
  if (ended == Mode::Hot) hot_lines_.end(call.launch, *call.function.context), counting_.end_alone();
  if (ended == Mode::Replay) end_replay(call, launched, *replay);
  if (!launched || (paused_ && !call.admitted)) return;
  const bool has_parts = call.kind != CallKind::Launch;
  if (!has_parts) call.launch.host_ns = call.host_ns;
  if (call.launch.untimed == why::between_windows) {
    if (call.choice.selected) pipeline_.recorder.submit(std::move(call.launch));
    return;
  }
  if (!has_parts && replay) {
    call.launch.sampled = false;  // unless the samples cover it
    replay->apply(replay->shares.empty() ? 0 : replay->shares.begin()->first, call.launch);
  }
  timing_.expect({call.correlation, has_parts, has_parts ? call.admitted : call.choice.selected,
                  std::move(call.launch), replay});
  if (++timed_launches % kLaunchesPerCheck == 0 && ActivityTrace::is_behind() && !capturing())
    trace_.flush(false);
}

void CountersEngine::before_call(CallKind kind, const CallArguments& arguments, CUcontext context) {
  if (arguments.graph != nullptr && context != nullptr) {
    GraphContent content;
    content.add(driver_, nullptr, context, arguments.graph);
    if (content.hides_kernels) pipeline_.recorder.notify(why::graph_condition);
  }
  wakers_.note(kind, arguments);
  replay_limit_.note_allocation(arguments.bytes);
  if (kind == CallKind::BeginCapture) counting_.rest();
  if (pacing_ && (kind == CallKind::BeginCapture || arguments.graph != nullptr)) pacing_->expect_graph();
  if (kind == CallKind::GraphDestroy) replays_.forget(*arguments.exec);
  if (kind != CallKind::Teardown) return;
  counting_.collect(1s);
  await_contexts(1s);
  trace_.flush(false);
}

void CountersEngine::after_call(CallKind kind, const CallArguments& /*arguments*/, bool succeeded) {
  if (kind == CallKind::Synchronise && succeeded && settles_on_synchronise()) pipeline_.recorder.settle();
}

void CountersEngine::await_contexts(std::chrono::nanoseconds limit) {
  if (!timing_.settled()) drain_contexts(limit);
}

void CountersEngine::drain_contexts(std::chrono::nanoseconds limit) {
  counting_.unless_capturing([&] {
    for (Context* context : registry_.contexts()) context->drain(limit);
  });
}

void CountersEngine::poll() {
  if (finished_ || counting_.watch_launch()) return;
  counting_.collect(0s);
  if (!capturing()) trace_.flush(false);
  timing_.add({});
  if (pacing_) pacing_->poll();
}

bool CountersEngine::flush() {
  if (finished_) return true;
  const bool counted = counting_.collect(100ms);
  trace_.flush(false);
  return timing_.settled() && counted;
}

void CountersEngine::finish() {
  if (finished_) {
    counting_.abandon(why::collection_failed, std::exchange(mode, Mode::Plain) == Mode::Counted);
  } else {
    // Once we stop watching, launches pass no gate, so the profiler must be off by then.
    barrier(&pipeline_.recorder, [&] { counting_.finish(); });
    finished_ = true;
    barrier(&pipeline_.recorder, [&] {
      await_contexts(1s);
      trace_.flush(true);
    });
  }
  hand_over_rest();
}

void CountersEngine::hand_over_rest() {
  timing_.give_up();
  const Counting::Costs& costs = counting_.costs;
  const auto ms = [](const Stopwatch::Total& ns) { return static_cast<double>(ns) / 1e6; };
  if (costs.launching + costs.reading != 0)
    pipeline_.recorder.set_measuring_ns(costs.set_up + costs.launching + costs.stopping + costs.reading);
  report_cost(costs.set_up - costs.restarting + scanning_ns_);
  pipeline_.recorder.submit(Remark{fmt::format(
      "counting took {:.0f} ms to set up, {:.0f} waiting for earlier work, {:.0f} in counted launches, "
      "{:.0f} to stop and {:.0f} to read; scanning code took {:.0f}",
      ms(costs.set_up), ms(costs.draining), ms(costs.launching), ms(costs.stopping), ms(costs.reading),
      ms(scanning_ns_))});
}

}  // namespace

Engine* start_engine(const Pipeline& pipeline) {
  const Api* api = nullptr;
  try {
    api = &Api::load(pipeline.settings.cupti_library);
  } catch (const VendorError& error) {
    throw EngineUnavailable(why::cupti_unavailable, error.what());
  }
  auto engine = std::make_unique<CountersEngine>(pipeline, *api);
  try {
    engine->subscribe();
  } catch (const EngineUnavailable&) {
    if (!the_engine.withdraw()) std::ignore = engine.release();  // callbacks may have come before it failed
    throw;
  }
  return engine.release();
}

}  // namespace warptally::cupti
