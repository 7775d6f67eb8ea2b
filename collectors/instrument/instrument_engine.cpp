#include "collectors/instrument/instrument_engine.h"

#include <algorithm>

#include <utility>

#include "collectors/driver/graph_content.h"
#include "collectors/instrument/fork_guard.h"
#include "collectors/instrument/graphs.h"
#include "collectors/instrument/headroom.h"
#include "collectors/instrument/patching.h"
#include "collectors/instrument/slot_assigner.h"
#include "collectors/instrument/stream_hold.h"
#include "collectors/instrument/subscription.h"
#include "collectors/launch/barrier.h"
#include "collectors/launch/watching_engine.h"
#include "core/selection/wait_risk.h"
#include "core/support/threads.h"

namespace warptally::instrument {
namespace {

using namespace std::chrono_literals;

// Unpatching and patching again cost about a millisecond and drain the GPU. That pays at once before a large
// kernel, and before small ones once a few have gone unmeasured.
constexpr uint64_t kLargeThreads = 1 << 17;
constexpr uint32_t kSmallLaunchesPatched = 16;
constexpr uint32_t kReplaysPatched = 1;
// On a budget, what costs more than this to measure, or may do so, never runs patched in vain.
constexpr double kCheapNs = 3e6;
// Beside a launch this long, the launch call's own time hardly shows between two events.
constexpr double kNeedsNoHoldNs = 500'000;
constexpr size_t kHiddenNodes = 1024;  // allowed for in the bodies of conditional nodes
// For kernels still running when their context or the process ends.
constexpr auto kLastWait = 2s;

bool is_spared(const Kernel& kernel) { return wait_risk(kernel, true) == why::communication; }

LoadedCode::LoadId id_of(const Sanitizer_ResourceModuleData& data) {
  return {data.context, reinterpret_cast<uint64_t>(data.module)};
}

// What this thread has under way between the entry and the return of a driver call.
struct CurrentCall {
  LaunchCall* call = nullptr;
  SlotAssigner slots;
  std::shared_ptr<GraphTable::Graph> graph;
  Choice replay;
  bool began = false;  // the driver has announced the call's kernel

  bool changing_graph = false;
  Modules entering_graph;  // of selected kernels
  Modules entering_too;
  size_t entering_nodes = 0;
  size_t entering_bytes = 0;
  std::vector<std::shared_ptr<Ring>> held;
};

class InstrumentEngine final : public WatchingEngine {
 public:
  InstrumentEngine(const Pipeline& pipeline, const Api& api);
  void subscribe() { instrument::subscribe(api_, callback, this); }
  void explain_silence();

  std::chrono::milliseconds poll_interval() const override { return 20ms; }
  void poll() override { flush(); }
  bool flush() override;
  void complete(Ending ending) override;
  Departure leave() override;

 private:
  static void SANITIZERAPI callback(void* self, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                                    const void* data);
  void on_resource(Sanitizer_CallbackId id, const void* data);
  void on_kernel(const Sanitizer_LaunchData& data, bool is_node);

  void before_launch(LaunchCall& call) override;
  void after_launch(LaunchCall& call, bool launched) override;
  void before_call(CallKind kind, const CallArguments& arguments, CUcontext context) override;
  void after_call(CallKind kind, const CallArguments& arguments, bool succeeded) override;
  void before_settling() override { flush(); }
  Device describe(const DeviceFacts& facts) override;

  bool counts_anything() const { return !plan_.inputs().empty(); }
  // These two enter the gate, and return what kept them from patching.
  Reason ready_kernel(LaunchCall& call, bool must_be_plain);
  Reason ready_graph(LaunchCall& call, CurrentCall& thread);
  bool may_be_dear(const Series* series) const;
  Timer timer_for(const LaunchCall& call, const CurrentCall& thread, Ring& ring);
  void plan_timing(const LaunchCall& call, SlotAssigner::Call& planned);
  bool is_short_of_memory(Context& context, std::span<const Function> functions, bool is_new,
                          size_t more_bytes = 0);
  void before_allocation(uint64_t bytes, CUcontext context);
  void before_graph_change(const CallArguments& arguments, CUcontext context);
  std::optional<Launch> launch_for(const Sanitizer_LaunchData& data, CurrentCall& thread);

  const Api& api_;
  const MetricPlan plan_;  // its inputs are those of every device
  ModuleTable modules_;
  GraphTable graphs_;
  Patching patching_;
  StreamHold hold_{driver_, pipeline_.recorder};
  std::atomic<uint64_t> calls_begun_ = 0;
  std::atomic<uint64_t> calls_ended_ = 0;
  std::atomic<bool> heard_ = false;
  std::atomic<bool> allocated_ = false;  // by the program, since we last looked at the free memory
};

InstrumentEngine::InstrumentEngine(const Pipeline& pipeline, const Api& api)
    : WatchingEngine(pipeline),
      api_(api),
      plan_(pipeline.settings.metrics, ideal_target(EngineKind::Instrument)),
      modules_(api, pipeline.settings.lines),
      patching_(driver_, pipeline.recorder, modules_, gate_, capturing(), [this] {
        return SlotReader(plan_.inputs(), [this](auto symbol) { return &registry_.kernel(symbol); });
      }) {}

Device InstrumentEngine::describe(const DeviceFacts& facts) {
  return {facts, MetricPlan(pipeline_.settings.metrics, target_for(EngineKind::Instrument, facts)),
          counts_anything() ? 1U : 0U};
}

void InstrumentEngine::callback(void* self, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                                const void* data) {
  auto& engine = *static_cast<InstrumentEngine*>(self);
  if (domain != SANITIZER_CB_DOMAIN_RESOURCE && inside_warptally) return;
  barrier(&engine.pipeline_.recorder, [&] {
    if (domain == SANITIZER_CB_DOMAIN_DRIVER_API) {
      const auto& call = *static_cast<const Sanitizer_CallbackData*>(data);
      const bool entering = call.callbackSite == SANITIZER_API_ENTER;
      const bool succeeded =
          !entering && *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS;
      engine.on_driver_call({id, entering, call.functionParams, succeeded, call.context});
    } else if (domain == SANITIZER_CB_DOMAIN_LAUNCH) {
      engine.on_kernel(*static_cast<const Sanitizer_LaunchData*>(data), false);
    } else if (domain == SANITIZER_CB_DOMAIN_GRAPHS) {
      const auto& node = *static_cast<const Sanitizer_GraphNodeLaunchData*>(data);
      if (node.nodeType == CU_GRAPH_NODE_TYPE_KERNEL) engine.on_kernel(node.launchData, true);
    } else if (!engine.has_exited()) {
      engine.on_resource(id, data);
    }
  });
}

// Where the program used CUPTI first, subscribing succeeds and no callback ever comes.
void InstrumentEngine::explain_silence() {
  barrier(nullptr, [&] {
    CUdevice device = 0;
    if (heard_ || driver_.cuCtxGetDevice(&device) != CUDA_SUCCESS) return;
    pipeline_.recorder.notify(why::subscriber_taken, "The program used CUPTI before CUDA started");
    pipeline_.activate();
  });
}

void InstrumentEngine::on_resource(Sanitizer_CallbackId id, const void* data) {
  heard_ = true;
  const auto* module = static_cast<const Sanitizer_ResourceModuleData*>(data);
  if (id == SANITIZER_CBID_RESOURCE_CONTEXT_CREATION_STARTING) {
    pipeline_.activate();
  } else if (id == SANITIZER_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    CUcontext handle = static_cast<const Sanitizer_ResourceContextData*>(data)->context;
    if (Context* context = registry_.context_ending(handle)) {
      patching_.context_ending(*context);
      context->note_end();
    }
    modules_.context_ending(handle);
  } else if (id == SANITIZER_CBID_RESOURCE_MODULE_LOADED) {
    const auto kernels = scan_kernels({module->pCubin, module->cubinSize});
    registry_.module_loaded(id_of(*module), kernels);
    modules_.loaded(*module, traits_of_any(kernels));
  } else if (id == SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    modules_.unloading(module->module);
    registry_.module_unloading(id_of(*module));
  }
}

// Before patched code runs. If there is too little, we give back what we hold. `is_new` says that the code is
// still to be patched or has never run.
bool InstrumentEngine::is_short_of_memory(Context& context, std::span<const Function> functions, bool is_new,
                                          size_t more_bytes) {
  if (!(allocated_ && allocated_.exchange(false)) && !is_new) return false;
  try {
    const InContext current(driver_, context.handle);
    if (has_headroom(driver_, context, functions, more_bytes)) return false;
  } catch (const VendorError& error) {
    report_failure(pipeline_.recorder, error);
  }
  patching_.give_back(context);
  return true;
}

void InstrumentEngine::before_allocation(uint64_t bytes, CUcontext context) {
  constexpr uint64_t kRounding = 64 << 20;  // pools and page tables take more than was asked for
  allocated_ = true;
  if (context == nullptr || capturing()) return;
  Context& known = registry_.context(context);
  if (patching_.ring(known) && driver_.memory().free < bytes + kRounding) patching_.give_back(known);
}

bool InstrumentEngine::may_be_dear(const Series* series) const {
  return is_on_budget() && series != nullptr && (series->cost_ns == 0 || series->cost_ns > kCheapNs);
}

Timer InstrumentEngine::timer_for(const LaunchCall& call, const CurrentCall& thread, Ring& ring) {
  // A graph may be destroyed before its replay has been read.
  const auto series = thread.graph ? thread.graph->replays
                                   : std::shared_ptr<Series>(std::shared_ptr<Series>(), call.choice.series);
  return {ring.start_timer(call.arguments.stream),
          [this, series, patching_ns = patching_.take_cost_ns()](double ns) {
            pipeline_.selector.sampler.charge(*series, ns + static_cast<double>(patching_ns) + 1);
          }};
}

// For a launch that is not measured, from inside the gate.
void InstrumentEngine::plan_timing(const LaunchCall& call, SlotAssigner::Call& planned) {
  const auto ring = patching_.ring(*call.function.context);
  // Another thread's launch could come between the events.
  const uint64_t begun = calls_begun_;
  if (!ring || capturing() || begun != calls_ended_ + 1 ||
      modules_.find(call.function.module, call.function.context->handle)->may_run_patch())
    return;
  // Work of another stream may be what such a kernel waits for, and a held stream can delay that.
  const bool needs_hold =
      call.choice.series->behaviour.typical_ns() < kNeedsNoHoldNs && call.wait_risk == why::none;
  if (needs_hold && !hold_.begin(call.arguments.stream, ring->pinned_word())) return;
  planned.ring = ring;
  planned.timer = {ring->start_timer(call.arguments.stream), {}, [this, needs_hold, begun] {
                     return (!needs_hold || hold_.release()) && calls_begun_ == begun;
                   }};
}

Reason InstrumentEngine::ready_kernel(LaunchCall& call, bool must_be_plain) {
  const auto module = modules_.find(call.function.module, call.function.context->handle);
  const Patching::ModuleSpan just_it(&module, 1);
  if ((call.launch.measured() || module->patched) && module->frozen == why::none &&
      is_short_of_memory(*call.function.context, {&call.function, 1},
                         !module->patched || call.function.is_new)) {
    patching_.enter(nullptr, {}, {});
    return why::low_memory;
  }
  if (call.launch.measured()) {
    module->unmeasured_in_a_row = 0;
    return patching_.enter(call.function.context, just_it, {});
  }
  const bool unpatch =
      module->patched && (++module->unmeasured_in_a_row > kSmallLaunchesPatched || must_be_plain ||
                          call.arguments.shape.threads() >= kLargeThreads || may_be_dear(call.choice.series));
  const Reason obstacle =
      patching_.enter(call.function.context, {}, unpatch ? just_it : Patching::ModuleSpan());
  if (unpatch && is_on_budget()) flush();  // the GPU has drained, so the sampler can learn its costs now
  return obstacle;
}

// Sampling picks whole replays, since a module cannot be patched for one node alone.
Reason InstrumentEngine::ready_graph(LaunchCall& call, CurrentCall& thread) {
  thread.graph = graphs_.find(*call.arguments.exec);
  if (call.admitted) thread.replay = pipeline_.selector.sampler.choose_replay(thread.graph->replays);
  const bool to_patch = thread.replay.sampled &&
                        !std::ranges::all_of(thread.graph->selected,
                                             [](const auto& module) { return module->may_run_patch(); });
  if (is_short_of_memory(*call.function.context, {}, to_patch)) {
    patching_.enter(nullptr, {}, {});
    return why::low_memory;
  }
  Modules to_unpatch;
  const auto rest = [&](const Modules& modules) {
    std::ranges::copy_if(modules, std::back_inserter(to_unpatch), [&](const auto& module) {
      return module->patched && (++module->unmeasured_in_a_row > kReplaysPatched ||
                                 (!thread.replay.sampled && may_be_dear(thread.replay.series)));
    });
  };
  rest(thread.graph->others);
  if (thread.replay.sampled) {
    for (const auto& module : thread.graph->selected) module->unmeasured_in_a_row = 0;
  } else {
    rest(thread.graph->selected);
  }
  const Reason obstacle =
      patching_.enter(call.function.context,
                      thread.replay.sampled ? thread.graph->selected : Patching::ModuleSpan(), to_unpatch);
  if (!to_unpatch.empty() && is_on_budget()) flush();
  return obstacle;
}

void InstrumentEngine::before_launch(LaunchCall& call) {
  auto& thread = per_thread<CurrentCall>();
  ++calls_begun_;
  thread.began = false;
  thread.replay = {};
  SlotAssigner::Call planned{.counts = counts_anything()};
  if (counts_anything() && call.function.kernel != nullptr) {
    using Timed = Sampler::Timed;
    const bool may_time = call.choice.selected && !call.launch.sampled;
    const Timed timed = may_time ? pipeline_.selector.sampler.times(*call.choice.series) : Timed::No;
    planned.obstacle = ready_kernel(call, timed == Timed::First);
    if (timed != Timed::No) plan_timing(call, planned);
  } else if (counts_anything() && call.function.context != nullptr && call.kind == CallKind::GraphLaunch) {
    planned.obstacle = ready_graph(call, thread);
    planned.graph_nodes = thread.graph->nodes;
    planned.graph_bytes = thread.graph->bytes;
  } else {
    patching_.enter(nullptr, {}, {});
  }
  if (call.launch.measured() || thread.replay.sampled) {
    planned.context = call.function.context->handle;
    planned.ring = patching_.ring(*call.function.context);
    if (planned.ring && is_on_budget()) planned.timer = timer_for(call, thread, *planned.ring);
  }
  thread.call = &call;
  thread.slots.begin(std::move(planned));
}

std::optional<Launch> InstrumentEngine::launch_for(const Sanitizer_LaunchData& data, CurrentCall& thread) {
  if (thread.call == nullptr) return std::nullopt;  // a graph's upload, or the process is ending
  LaunchCall& call = *thread.call;
  if (call.kind == CallKind::Launch) {
    if (std::exchange(thread.began, true) || !call.choice.selected) return std::nullopt;
    return std::move(call.launch);
  }
  const Shape shape{{data.gridDim_x, data.gridDim_y, data.gridDim_z},
                    {data.blockDim_x, data.blockDim_y, data.blockDim_z}};
  auto part =
      choose_part(call.launch, call.admitted, registry_.kernel(data.functionName, data.context, data.module),
                  shape, thread.graph ? Sampler::Origin::NodeOfReplay : Sampler::Origin::Node);
  if (!part) return part;
  if (thread.graph) {
    part->sampled = thread.replay.sampled;
    part->weight = thread.replay.weight;
  }
  if (part->sampled && is_spared(*part->kernel)) part->unmeasured = why::communication;
  return part;
}

void InstrumentEngine::on_kernel(const Sanitizer_LaunchData& data, bool is_node) try {
  auto& thread = per_thread<CurrentCall>();
  thread.slots.assign(api_, modules_, data, is_node, launch_for(data, thread));
} catch (const VendorError&) {
  patching_.spoil();
  throw;
}

void InstrumentEngine::after_launch(LaunchCall& call, bool launched) {
  auto& thread = per_thread<CurrentCall>();
  // A held stream must be let go first, or a thread that closes the gate would wait for it.
  const auto leave = [this](CurrentCall* ended) {
    ended->slots.end();
    gate_.leave();
    ++calls_ended_;
  };
  const std::unique_ptr<CurrentCall, decltype(leave)> leaving(&thread, leave);
  thread.call = nullptr;
  const auto graph = std::move(thread.graph);
  if (launched && call.choice.selected && !thread.began) {  // the driver never announced it
    call.launch.untimed = why::instrumented;
    if (call.launch.measured()) call.launch.unmeasured = why::collection_failed;
    pipeline_.recorder.submit(call.launch);
  }
  if (!launched || !thread.slots.has_launches()) pipeline_.selector.sampler.retract(thread.replay);
  if (launched && thread.slots.is_timed()) (graph ? thread.replay : call.choice).series->awaits_cost = true;
  if (launched && (thread.slots.has_launches() || thread.replay.sampled)) {
    unsigned long long stream = 0;
    if (driver_.cuStreamGetId(call.arguments.stream, &stream) != CUDA_SUCCESS) {
      pipeline_.recorder.notify(why::collection_failed,
                                "cuStreamGetId failed, so a launch's stream is given as 0");
    }
    const auto id = call.kind == CallKind::Launch ? std::optional(call.launch.id) : std::nullopt;
    thread.slots.commit(pipeline_.recorder, call.arguments.stream, stream, id);
  }
}

// A module must be patched when its kernels enter a graph, or else never be patched.
void InstrumentEngine::before_graph_change(const CallArguments& arguments, CUcontext context) {
  auto& thread = per_thread<CurrentCall>();
  GraphContent content;
  Context* known = nullptr;
  try {
    known = &registry_.context(context);
    content.add(driver_, registry_, context, arguments);
  } catch (const VendorError& error) {
    if (error.status() != CUDA_ERROR_INVALID_VALUE)
      report_failure(pipeline_.recorder, error);  // else the program's fault
    content.hides_kernels = true;
  }
  if (content.hides_kernels) thread.entering_graph = modules_.of(context);
  thread.entering_nodes = content.nodes + (content.hides_kernels ? kHiddenNodes : 0);
  thread.entering_bytes = 0;
  std::vector<Function> functions;
  for (const auto& [function, shape] : content.kernels) {
    if (function.kernel == nullptr) continue;
    functions.push_back(function);
    if (function.kernel->selected)
      thread.entering_bytes +=
          slot_for(*function.kernel, shape, modules_.needs_sites(*function.kernel), false).size();
    const auto module = modules_.find(function.module, context);
    const bool spared = is_spared(*function.kernel);
    if (spared && !module->patched) module->frozen = why::communication;
    (function.kernel->selected && !spared ? thread.entering_graph : thread.entering_too).push_back(module);
  }
  Modules all = thread.entering_graph;
  all.insert(all.end(), thread.entering_too.begin(), thread.entering_too.end());
  const size_t ring_bytes = Ring::size_for(thread.entering_bytes);
  const bool short_of_memory = known != nullptr && is_short_of_memory(*known, functions, true, ring_bytes);
  Reason obstacle = known == nullptr || short_of_memory ? patching_.enter(nullptr, {}, {})
                                                        : patching_.enter(known, all, {}, ring_bytes);
  if (short_of_memory) obstacle = why::low_memory;
  thread.changing_graph = true;
  for (const auto& module : all) {
    module->unmeasured_in_a_row = 0;
    if (!module->patched && module->frozen == why::none)
      module->frozen = obstacle != why::none ? obstacle : why::collection_failed;
  }
}

void InstrumentEngine::before_call(CallKind kind, const CallArguments& arguments, CUcontext context) {
  if (kind == CallKind::GraphChange && counts_anything() && context != nullptr) {
    before_graph_change(arguments, context);
  } else if (kind == CallKind::Allocate) {
    before_allocation(arguments.bytes, context);
  } else if (kind == CallKind::GraphDestroy) {
    graphs_.remove(*arguments.exec);
  } else if (kind == CallKind::Teardown) {
    poll_until(kLastWait,
               [&] { return flush() || std::ranges::any_of(registry_.contexts(), &Context::has_waiter); });
    for (const auto& ring : per_thread<CurrentCall>().held = patching_.rings()) ring->hold();
  }
}

void InstrumentEngine::after_call(CallKind kind, const CallArguments& arguments, bool succeeded) {
  auto& thread = per_thread<CurrentCall>();
  if (kind == CallKind::GraphChange && std::exchange(thread.changing_graph, false)) {
    gate_.leave();
    if (succeeded)
      graphs_.add(*arguments.exec, thread.entering_graph, thread.entering_too, thread.entering_nodes,
                  thread.entering_bytes);
    thread.entering_graph.clear();
    thread.entering_too.clear();
  } else if (kind == CallKind::Teardown) {
    for (const auto& ring : std::exchange(thread.held, {})) ring->release();
  }
}

bool InstrumentEngine::flush() {
  bool all_read = true;
  for (const auto& ring : patching_.rings()) all_read &= ring->collect();
  return all_read;
}

void InstrumentEngine::complete(Ending ending) {
  const bool is_whole = poll_until(kLastWait, [&] { return flush(); });
  if (ending == Ending::OfProcess) {
    for (const auto& ring : patching_.rings()) ring->abandon();
  } else if (!is_whole) {
    pipeline_.recorder.notify(why::unfinished);
  }
  report_cost(0);
}

// The subscription stays, since code that is patched must be handed a word at each launch.
Engine::Departure InstrumentEngine::leave() {
  for (Context* context : registry_.contexts()) patching_.give_back(*context);
  return Departure::Bound;
}

const Api& load_api(const Settings& settings) {
  try {
    return Api::load(settings.sanitizer_library);
  } catch (const VendorError& error) {
    throw EngineUnavailable(why::instrument_unavailable, error.what());
  }
}

}  // namespace

std::string find_library(const Settings& settings) { return load_api(settings).library.path(); }

Engine* start_engine(const Pipeline& pipeline) {
  // Callbacks may come even if subscribing fails.
  static auto* const engine = new InstrumentEngine(pipeline, load_api(pipeline.settings));
  engine->subscribe();
  guard_forked_children();
  std::atexit([] { engine->explain_silence(); });
  return engine;
}

}  // namespace warptally::instrument
