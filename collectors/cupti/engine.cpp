#include "collectors/cupti/engine.h"

#include "collectors/cupti/api_timer.h"
#include "collectors/cupti/counter_probe.h"
#include "collectors/cupti/earlier_captures.h"
#include "collectors/cupti/host_watch.h"
#include "collectors/cupti/library_choice.h"
#include "collectors/cupti/pm_probe.h"
#include "collectors/cupti/standby.h"
#include "collectors/cupti/study_probe.h"
#include "collectors/cupti/window_probe.h"
#include "collectors/driver/code_upload.h"
#include "collectors/launch/barrier.h"
#include "collectors/launch/callback_target.h"
#include "core/selection/libraries.h"
#include "core/selection/wait_risk.h"

namespace warptally::cupti {
namespace {

using namespace std::chrono_literals;
using Use = Plan::Use;

constexpr auto kForLock = 2s;
constexpr auto kForLastLaunch = 100ms;
constexpr auto kLastWait = 5s;  // for the kernels of a collection that ends before its process
// After a drain the GPU idles until the host is ahead again. The rest of the wait is the program's own work.
constexpr uint64_t kMostIdleNs = 1'000'000;

class CuptiEngine final : public WatchingEngine {
 public:
  CuptiEngine(const Pipeline& pipeline, const LibraryChoice& library)
      : WatchingEngine(pipeline), api_(*library.api), defect_(library.defect) {
    if (plan_.keeps_timeline) host_.emplace(pipeline_, registry_);
    if (!plan_.studies) return;
    studies_.emplace(shared_, counter_probe_, registry_, gate_, [this] { collect_counts(0s); });
    counter_probe_.on_counted = pm_probe_.on_counted = std::bind_front(&StudyProbe::note_counted, &*studies_);
    if (plan_.samples_in_window) window_.emplace(shared_, studies_->hot_lines());
  }

  void subscribe();
  std::chrono::milliseconds poll_interval() const override { return 250ms; }
  void poll() override;
  void follow_switch() override;
  bool flush() override;
  void complete(Ending ending) override;
  Departure leave() override;

 private:
  // A launch that has the GPU to itself.
  struct Turn {
    Probe& probe;
    LaunchGate::Exclusive exclusive;
    uint64_t cost_since_ns;  // less any set-up since
  };

  static void CUPTIAPI callback(void* /*unused*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void* data);
  void on_api(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& data);
  void follow_call(CUpti_CallbackId id, const CUpti_CallbackData& data);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data, bool is_in_our_call);
  void on_fatal_error(const CUpti_StateData& data, bool is_in_our_call);
  void on_part(const PendingLaunch& call, const KernelRun& run);

  void before_launch(LaunchCall& call) override;
  void after_launch(LaunchCall& call, bool launched) override;
  bool before_quiet_launch() override { return trace_.begin_quiet(); }
  void before_call(CallKind kind, const CallArguments& arguments, CUcontext context) override;
  void after_graph_change(const GraphContent& content) override;
  bool read_earlier_code(const Function& function, std::string_view symbol, const Shape& shape,
                         bool is_read) override;
  Device describe(const DeviceFacts& known) override;
  bool samples_anyway(const Choice& choice) override;

  bool may_study() const { return studies_ && (!window_ || knows_captures_); }
  std::unique_ptr<PcSampler> stand_by(Context& context);
  Probe* probe_for(LaunchCall& call);
  Reason begin_turn(Probe& probe, LaunchCall& call);
  uint32_t stream_id(const LaunchCall& call);
  LaunchGate::Exclusive lock_unless_capturing();
  bool collect_counts(std::chrono::nanoseconds limit);
  void read_samples(bool ends_window);
  void release_counters_if_due();
  void report_unread_code(std::string_view cause, std::string_view code);
  void report_costs();

  const Api& api_;
  const std::optional<Notice> defect_;
  const Plan plan_{pipeline_.settings,
                   {pipeline_.selector.filter.takes_everything(), pipeline_.is_late, pipeline_.is_visit}};
  Session session_{api_};
  Costs costs_{};
  GpuSharing sharing_;
  const Shared shared_{api_, session_, driver_, pipeline_, plan_, costs_, counters_, trace_};
  Counters counters_{shared_, set_up_};
  TraceProbe trace_{shared_, gate_, capturing(), std::bind_front(&CuptiEngine::on_part, this)};
  CounterProbe counter_probe_{shared_};
  PmProbe pm_probe_{shared_, sharing_};
  std::optional<HostWatch> host_;
  std::optional<StudyProbe> studies_;
  std::optional<WindowProbe> window_;
  std::atomic<bool> knows_captures_ = false;  // none can be open that we did not see begin
  std::optional<Turn> turn_;                  // of the thread that holds the gate's lock
  std::atomic<const Kernel*> blocked_on_ = nullptr;
  std::atomic<uint64_t> blocked_since_ns_ = 0;
  std::atomic<int> burst_left_ = 0;
  std::set<const Probe*> have_had_turns_;
};

CallbackTarget<CuptiEngine> the_engine;
thread_local bool has_turn = false;

void CuptiEngine::subscribe() try {
  const auto exclusive = gate_.lock();  // or a launch would read its code before uploads show any
  the_engine.set(this);
  standby::give_way();
  session_.open(callback, pipeline_.settings.api ? Session::Calls::All : Session::Calls::Watched);
  session_.watch(ActivityTrace::memset_calls());
  knows_captures_ = !pipeline_.is_late;
  if (pipeline_.is_late)
    barrier(&pipeline_.recorder, [&] { knows_captures_ = earlier_captures::are_ruled_out(api_, driver_); });
  if (window_ && !knows_captures_) pipeline_.recorder.notify(why::earlier_graphs);
  if (!trace_.activity().start(pipeline_.is_late))
    report_unread_code("cuptiActivityEnable failed", "earlier code");
  if (studies_) studies_->watch_calls(session_);
  if (host_) HostWatch::watch_calls(session_);
} catch (const VendorError& error) {
  pipeline_.recorder.notify(why::collection_failed, error.what());
}

void CuptiEngine::callback(void* /*unused*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                           const void* data) {
  const bool is_api = domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API;
  const bool is_in_our_call = inside_warptally;
  if (is_api && is_in_our_call) return;
  the_engine.visit([&](CuptiEngine& engine) {
    barrier(&engine.pipeline_.recorder, [&] {
      if (is_api) return engine.on_api(domain, id, *static_cast<const CUpti_CallbackData*>(data));
      if (engine.has_exited()) return;
      if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        engine.on_resource(id, *static_cast<const CUpti_ResourceData*>(data), is_in_our_call);
      if (domain == CUPTI_CB_DOMAIN_STATE)
        engine.on_fatal_error(*static_cast<const CUpti_StateData*>(data), is_in_our_call);
    });
  });
}

void CuptiEngine::on_api(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& data) {
  std::optional<ApiTimer> timer;
  if (pipeline_.settings.api)
    timer.emplace(pipeline_.recorder, data, !is_absent() && pipeline_.selector.filter.is_started());
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || !session_.is_open()) return;
  const uint64_t began_ns = host_ ? epoch_ns() : 0;
  follow_call(id, data);
  if (host_) host_->on_call(id, data, began_ns, capturing());
}

void CuptiEngine::follow_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (!find_watched_call(id) && std::ranges::count(ActivityTrace::memset_calls(), id) != 0)
    return trace_.activity().on_memset(data);
  const bool entering = data.callbackSite == CUPTI_API_ENTER;
  const bool succeeded = !entering && *static_cast<const CUresult*>(data.functionReturnValue) == CUDA_SUCCESS;
  if (studies_ && entering) studies_->note_call(id, capturing());
  on_driver_call({id, entering, data.functionParams, succeeded, data.context, data.correlationId});
}

void CuptiEngine::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data, bool is_in_our_call) {
  const auto* module = static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor);
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    pipeline_.activate();
    follow_switch();
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    Context* context = registry_.context_ending(data.context);
    if (context == nullptr) return;
    if (const auto exclusive = gate_.lock(kForLock)) counter_probe_.context_ending(*context);
    context->note_end();
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    counter_probe_.note_unloading();
    registry_.module_unloading({data.context, module->moduleId});
    if (studies_) studies_->module_unloading({data.context, module->moduleId});
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED || id == CUPTI_CBID_RESOURCE_MODULE_PROFILED) {
    if (id == CUPTI_CBID_RESOURCE_MODULE_PROFILED && !is_in_our_call &&
        !registry_.is_news({data.context, module->moduleId}, module->cubinSize))
      return;
    const Stopwatch watch(costs_.scanning);
    const std::string_view cubin(module->pCubin, module->cubinSize);
    const auto kernels = scan_kernels(cubin);
    registry_.module_loaded({data.context, module->moduleId}, kernels);
    if (studies_) studies_->module_loaded({data.context, module->moduleId}, cubin, kernels);
  }
}

void CuptiEngine::on_fatal_error(const CUpti_StateData& data, bool is_in_our_call) {
  session_.note_failure();
  // The end of this thread's launch will never be announced.
  if (has_turn && !is_in_our_call) {
    turn_.reset();
    has_turn = false;
  }
  const char* message = data.notification.message;
  throw VendorError(
      fmt::format("CUPTI stopped after a fatal error: {}", message != nullptr ? message : "no cause given"));
}

// Instantiating a graph needs the driver to itself, which threads that launch without pause would deny it.
bool CuptiEngine::read_earlier_code(const Function& function, std::string_view symbol, const Shape& shape,
                                    bool is_read) try {
  // Earlier code gives samples only where sampling was enabled as its function was uploaded.
  const bool may_be_own = studies_ && library_of(symbol) == Library::None;
  if (pipeline_.phase > Phase::Recording || (is_read && !may_be_own)) return false;
  auto exclusive = gate_.lock();
  const bool wants_samples = may_be_own && may_study();
  if (is_read && !wants_samples) return false;
  if (pipeline_.phase > Phase::Recording || !exclusive.close(plan_.patience.other_launches)) return false;
  const auto standing_by = wants_samples && !capturing() ? stand_by(*function.context) : nullptr;
  const auto showing = session_.show_code();
  upload_code(driver_, function.loaded, shape);
  return true;
} catch (const VendorError& error) {
  report_unread_code(error.what(), "a kernel");
  return false;
}

// Null where sampling is enabled already, is over, or cannot be enabled now.
std::unique_ptr<PcSampler> CuptiEngine::stand_by(Context& context) try {
  if ((window_ && window_->has_begun()) ||
      context.drain(plan_.patience.earlier_work, Context::Scope::Whole) != why::none)
    return nullptr;
  return std::make_unique<PcSampler>(api_, context.handle, PcSampler::kLongestPower);
} catch (const VendorError&) {
  return nullptr;  // the probe that wants samples will tell why
}

void CuptiEngine::report_unread_code(std::string_view cause, std::string_view code) {
  if (pipeline_.settings.metrics.empty()) return;  // so nothing is lost
  pipeline_.recorder.notify(why::unread_code, fmt::format("{}, so {} cannot be measured", cause, code));
}

void CuptiEngine::follow_switch() {
  if (session_.is_open()) trace_.activity().follow();
}

void CuptiEngine::on_part(const PendingLaunch& call, const KernelRun& run) {
  const bool by_replay = call.launch.graph && plan_.sampled_graphs != Use::Trace;
  auto part = choose_part(call.launch, call.wanted, registry_.kernel(run.symbol), run.shape,
                          by_replay ? Sampler::Origin::NodeOfReplay : Sampler::Origin::Node);
  if (!part) return;
  if (by_replay) {
    part->sampled = call.launch.sampled;
    part->weight = call.launch.weight;
    if (call.replay) call.replay->apply(run.start_ns, *part);
  } else if (part->sampled && !part->device->plan.inputs().empty()) {
    part->unmeasured = part->graph ? why::graph_node : why::unsupported_launch;
  }
  TimingJoin::apply(run, *part);
  pipeline_.recorder.submit(std::move(*part));
}

Device CuptiEngine::describe(const DeviceFacts& known) {
  const Stopwatch watch(costs_.set_up);
  DeviceFacts facts = known;
  facts.cupti_version = api_.version;
  const MetricRequest& metrics = pipeline_.settings.metrics;
  std::optional<Device> device;
  if (const auto exclusive = gate_.lock(); exclusive && !metrics.empty() && !is_absent()) {
    try {
      if (defect_) {
        counters_.bar(facts.index, defect_->code);
        pipeline_.recorder.submit(*defect_);
      } else {
        facts.chip = counters_.open(facts.index);
        device = counter_probe_.schedule(facts);
      }
    } catch (const VendorError& error) {
      counters_.bar(facts.index, counters_.fail(error, "kernels are only timed"));
    }
    pipeline_.finish_first();
  }
  return device ? *device : Device{facts, MetricPlan(metrics, target_for(EngineKind::Counters, facts))};
}

bool CuptiEngine::samples_anyway(const Choice& choice) {
  if (plan_.burst == 0) return false;
  if (choice.is_first) burst_left_ = plan_.burst;
  return !choice.sampled && counter_probe_.is_on() && burst_left_ > 0 && burst_left_-- > 0;
}

// Null for the trace.
Probe* CuptiEngine::probe_for(LaunchCall& call) {
  const bool studies = call.launch.device != nullptr && may_study();
  if (studies && window_ && !call.launch.device->plan.inputs().empty() &&
      (window_->is_awaited() || window_->is_open())) {
    call.postpone_pick(pipeline_.selector.sampler);
    return window_->is_open() ? nullptr : &*window_;
  }
  if (studies && studies_->wants(call)) return &*studies_;
  if (!call.launch.measured()) return nullptr;
  const Use use = call.launch.graph ? plan_.sampled_graphs : plan_.sampled_kernels;
  if (use == Use::Trace || call.launch.device->plan.inputs().empty()) return nullptr;
  return use == Use::Counters ? static_cast<Probe*>(&counter_probe_) : &pm_probe_;
}

Reason CuptiEngine::begin_turn(Probe& probe, LaunchCall& call) {
  Context& context = *call.function.context;
  auto exclusive = gate_.lock(60s, &probe);
  if (!exclusive) return why::gpu_busy;
  if (is_absent() || !session_.is_open()) return why::unfinished;
  if (const Reason obstacle = counters_.obstacle(context.device)) return obstacle;
  // Even a probe that can be given up waits for the launch to end.
  if (may_wait_for_host(call.wait_risk) || (call.wait_risk != why::none && !probe.facts.can_be_given_up))
    return call.wait_risk;
  if (capturing()) return why::capturing;
  if (const Reason obstacle = probe.obstacle(call)) return obstacle;

  const uint64_t began_ns = steady_ns();
  if (!exclusive.close(plan_.patience.other_launches)) return why::gpu_busy;
  context.note_work(call.arguments.stream);  // which may be from before we watched
  const Reason busy =
      context.drain(plan_.patience.earlier_work,
                    probe.facts.can_be_given_up ? Context::Scope::Seen : Context::Scope::Whole);
  const uint64_t drained_ns = steady_ns();
  costs_.draining += drained_ns - began_ns;
  if (busy != why::none) return busy;

  const uint64_t set_up_ns = costs_.set_up;
  if (const Reason obstacle = probe.begin(call)) return obstacle;
  const uint64_t idle_ns = std::min(drained_ns - began_ns, kMostIdleNs);
  turn_.emplace(Turn{probe, std::move(exclusive), drained_ns - idle_ns + (costs_.set_up - set_up_ns)});
  has_turn = true;
  blocked_since_ns_ = steady_ns();
  if (!probe.facts.can_be_given_up) blocked_on_ = call.function.kernel;
  return why::none;
}

uint32_t CuptiEngine::stream_id(const LaunchCall& call) {
  CUstream stream = call.arguments.stream;
  const bool per_thread = stream == CU_STREAM_PER_THREAD;
  if (per_thread || stream == CU_STREAM_LEGACY) stream = nullptr;
  uint32_t id = 0;
  const CUptiResult status =
      api_.cuptiGetStreamIdEx(call.function.context->handle, stream, per_thread ? 1 : 0, &id);
  // The driver will refuse a bad stream.
  if (status != CUPTI_SUCCESS && status != CUPTI_ERROR_INVALID_STREAM) {
    pipeline_.recorder.notify(
        why::collection_failed,
        fmt::format("cuptiGetStreamIdEx failed ({}), so a launch's stream is given as 0",
                    static_cast<int>(status)));
  }
  return id;
}

void CuptiEngine::before_launch(LaunchCall& call) {
  Launch& launch = call.launch;
  if (host_) launch.correlation = call.correlation;
  if (launch.sampled || (call.choice.selected && pipeline_.settings.trace)) launch.stream = stream_id(call);
  if (launch.graph && plan_.sampled_graphs == Use::PmSampling) pm_probe_.choose_replay(call);
  if (plan_.gives_bounds && launch.measured()) {
    const Stopwatch watch(costs_.reading);
    sharing_.look_if_due();
  }
  if (launch.device != nullptr) launch.caveats |= sharing_.caveat(launch.device->facts);
  if (call.hides_kernels) launch.caveats |= caveat::hidden_nodes;
  if (Probe* probe = probe_for(call)) {
    if (!launch.sampled) launch.stream = stream_id(call);
    const Reason obstacle = begin_turn(*probe, call);
    if (obstacle == why::none) return;
    if (launch.sampled) launch.unmeasured = obstacle;
    // These say nothing of the launch itself, only of the moment.
    if (launch.unmeasured == why::gpu_busy || launch.unmeasured == why::code_unloaded)
      launch.weight = pipeline_.selector.sampler.skip(call.choice);
  }
  trace_.begin(call);
}

void CuptiEngine::after_launch(LaunchCall& call, bool launched) {
  if (host_ && launched) HostWatch::note_launch(call, has_turn);
  if (!std::exchange(has_turn, false)) return trace_.end(call, launched);
  Turn turn = std::move(*turn_);
  turn_.reset();
  turn.probe.end(call, launched);
  blocked_on_ = nullptr;
  if (turn.probe.is_on()) turn.exclusive.keep_closed_for(turn.probe);
  if (launched && call.choice.sampled)
    pipeline_.selector.sampler.charge(
        *call.choice.series,
        static_cast<double>(steady_ns() - turn.cost_since_ns + turn.probe.facts.later_cost_ns));
  turn.probe.follow_up(call);
  if (have_had_turns_.insert(&turn.probe).second) pipeline_.finish_first();
}

void CuptiEngine::before_call(CallKind kind, const CallArguments& arguments, CUcontext /*context*/) {
  counter_probe_.note_allocation(arguments.bytes);
  if (kind == CallKind::BeginCapture || arguments.graph != nullptr) trace_.expect_graph();
  if (kind == CallKind::GraphDestroy) pm_probe_.forget(*arguments.exec);
  if (kind != CallKind::Teardown) return;
  collect_counts(1s);
  read_samples(true);
  if (!trace_.timing().settled()) {
    if (const auto exclusive = lock_unless_capturing()) {
      for (Context* context : registry_.contexts()) context->drain(1s);
    }
  }
  trace_.activity().flush(false);
}

void CuptiEngine::after_graph_change(const GraphContent& content) {
  if (content.hides_kernels) pipeline_.recorder.notify(why::graph_condition);
  if (studies_) studies_->note_graph(content);
}

// A wait for the GPU would break a capture. None can begin while this is held.
LaunchGate::Exclusive CuptiEngine::lock_unless_capturing() {
  auto exclusive = gate_.lock(kForLock);
  if (capturing()) exclusive.end();
  return exclusive;
}

bool CuptiEngine::collect_counts(std::chrono::nanoseconds limit) {
  if (!counter_probe_.has_batch()) return true;
  auto exclusive = lock_unless_capturing();
  return exclusive.close(plan_.patience.other_launches) && counter_probe_.collect(limit);
}

void CuptiEngine::read_samples(bool ends_window) {
  if (window_ && (ends_window ? window_->is_open() : window_->is_due())) {
    auto exclusive = lock_unless_capturing();
    if (exclusive.close(plan_.patience.other_launches)) window_->release();
  }
  if (studies_) studies_->hot_lines().record();
}

void CuptiEngine::release_counters_if_due() {
  if (!counters_.is_release_due()) return;
  auto exclusive = gate_.lock(kForLock);
  if (!exclusive || !counters_.is_release_due()) return;
  if (capturing() || !exclusive.close(plan_.patience.other_launches) || !counters_.release())
    counters_.renew_lease();
}

void CuptiEngine::poll() {
  if (!session_.is_open()) return;
  if (const Kernel* kernel = blocked_on_) {
    const uint64_t since_ns = blocked_since_ns_, ns = steady_ns() - since_ns;
    if (ns > kSlowLaunchNs) pipeline_.recorder.submit(slow_launch(kernel->name.function));
    if (std::chrono::nanoseconds(ns) > poll_interval()) return;
  }
  collect_counts(0s);
  read_samples(false);
  if (!capturing()) trace_.activity().flush(false);
  trace_.timing().add({});
  release_counters_if_due();
}

bool CuptiEngine::flush() {
  if (!session_.is_open()) return true;
  const bool has_counts = collect_counts(100ms);
  read_samples(false);
  trace_.activity().flush(false);
  return trace_.timing().settled() && has_counts;
}

void CuptiEngine::complete(Ending ending) {
  if (session_.is_open()) {
    barrier(&pipeline_.recorder, [&] {
      // Once every launch has its time only a graph's nodes can be missing, which an exit does not await.
      if (ending == Ending::OfCollection || !trace_.timing().settled() || counter_probe_.has_batch()) {
        if (const auto exclusive = lock_unless_capturing()) {
          for (Context* context : registry_.contexts())
            context->await(ending == Ending::OfProcess ? 1s : kLastWait);
        }
      }
      collect_counts(1s);
      read_samples(true);
    });
  }
  auto exclusive = gate_.lock(kForLock);
  if (session_.is_open()) {
    exclusive.close(kForLastLaunch);  // or the buffer could come while a launch is writing its record
    barrier(&pipeline_.recorder, [&] { trace_.activity().flush(true); });
  }
  if (exclusive) counter_probe_.abandon(session_.is_open() ? why::unfinished : why::collection_failed);
  exclusive.end();
  trace_.timing().give_up();
  report_costs();
}

Engine::Departure CuptiEngine::leave() {
  if (session_.is_open()) {
    auto exclusive = lock_unless_capturing();
    if (!exclusive.close(plan_.patience.other_launches) || !counters_.release()) return Departure::NotYet;
    barrier(&pipeline_.recorder, [&] { trace_.activity().end(); });
    for (Context* context : registry_.contexts()) context->release();
    if (knows_captures_) earlier_captures::note_none(api_, driver_);
    barrier(&pipeline_.recorder, [&] { session_.mute(); });
  }
  if (!session_.is_muted()) return Departure::Bound;
  bool has_left = false;
  barrier(&pipeline_.recorder, [&] { has_left = session_.close([] { return the_engine.withdraw(); }); });
  if (session_.is_muted()) return Departure::NotYet;
  if (has_left) standby::resume();
  ApiTimer::forget_calls();
  return has_left && ActivityTrace::withdraw() ? Departure::Free : Departure::Bound;
}

void CuptiEngine::report_costs() {
  const auto& [set_up, draining, launching, switching, reading, scanning] = costs_;
  const auto ms = [](const Stopwatch::Total& ns) { return static_cast<double>(ns) / 1e6; };
  if (launching + reading != 0) pipeline_.recorder.set_measuring_ns(set_up + launching + switching + reading);
  report_cost(set_up + scanning);
  pipeline_.recorder.submit(Remark{fmt::format(
      "counting took {:.0f} ms to set up, {:.0f} waiting for earlier work, {:.0f} in counted launches, "
      "{:.0f} to start and stop and {:.0f} to read; scanning code took {:.0f}",
      ms(set_up), ms(draining), ms(launching), ms(switching), ms(reading), ms(scanning))});
}

}  // namespace

Engine* start_engine(const Pipeline& pipeline) {
  const LibraryChoice library = choose_library(pipeline.settings);
  if (library.replacement) pipeline.recorder.submit(*library.replacement);
  // It takes 0.1 s, which no launch need wait for.
  if (pipeline.is_late && !pipeline.settings.metrics.empty()) library.api->load_perfworks();
  auto engine = std::make_unique<CuptiEngine>(pipeline, library);
  try {
    engine->subscribe();
  } catch (const EngineUnavailable&) {
    if (!the_engine.withdraw()) std::ignore = engine.release();  // callbacks may have come before it failed
    standby::resume();
    throw;
  }
  return engine.release();
}

void prepare_late_start(const Settings& settings) try {
  const Api& api = load_library(settings.cupti_library);
  settings.lines ? standby::begin(api) : Session::prepare(api);
} catch (
    const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): whoever asks for a collection is told why
}

}  // namespace warptally::cupti
