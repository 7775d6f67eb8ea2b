#include "collectors/cupti/study_probe.h"

#include "collectors/cupti/api_timer.h"

namespace warptally::cupti {
namespace {

// Nothing tells how long a replay takes. The samples of one that is 40 times as long still fit.
constexpr double kFirstReplayNs = 1.5e6, kLongerReplay = 32;
constexpr size_t kMostGraphs = 16;

}  // namespace

StudyProbe::StudyProbe(const Shared& shared, CounterProbe& counter_probe, Registry& registry,
                       LaunchGate& gate, std::function<void()> read_counts)
    : Probe(shared, {.can_be_given_up = false, .needs_profiler = true}),
      counter_probe_(counter_probe),
      read_counts_(std::move(read_counts)),
      hot_lines_(code_, registry, pipeline_.recorder),
      repeats_(shared, gate, counter_probe.replay_limit()) {}

void StudyProbe::module_loaded(LoadedCode::LoadId id, std::string_view cubin,
                               std::span<const ScannedKernel> kernels) {
  code_.add(id, cubin, kernels);
  repeats_.note_code(traits_of_any(kernels));
}

void StudyProbe::note_graph(const GraphContent& content) {
  // A replay that is sampled gives no bounds, which only lines make up for.
  const bool has_lines = std::ranges::any_of(content.kernels, [&](const auto& node) {
    const Kernel* kernel = node.first.kernel;
    const auto code = kernel != nullptr && kernel->selected ? code_.of(*kernel) : nullptr;
    return code && code->has_lines;
  });
  const std::lock_guard lock(graphs_mutex_);
  has_new_graph_ = has_new_graph_ || (has_lines && !plan_.samples_in_window);
}

bool StudyProbe::wants_replay(CUgraphExec graph) {
  const std::lock_guard lock(graphs_mutex_);
  if (!has_new_graph_ || !needs_.has_budget()) return false;
  if (replay_ns_.size() < kMostGraphs) replay_ns_.try_emplace(graph, kFirstReplayNs);
  const auto found = replay_ns_.find(graph);
  return found != replay_ns_.end() && found->second != 0;
}

bool StudyProbe::wants(LaunchCall& call) {
  Launch& launch = call.launch;
  if (!launch.graph && launch.series == nullptr) return false;
  if (!launch.graph) needs_.note_launch(launch, [&] { return code_.of(*launch.kernel) != nullptr; });
  if (launch.device->plan.inputs().empty()) return false;
  // A block can be over before the next poll.
  if (pipeline_.is_late && !launch.graph && needs_.awaits_count(launch)) read_counts_();
  // A pick gives way, or a kernel of few launches could have them all counted. So does a graph's first, since
  // its nodes give no samples once PM sampling has met them.
  const bool gives_way =
      (launch.graph || !call.choice.is_first) && pipeline_.settings.sample.kind == SamplePolicy::Auto;
  if (call.wait_risk == why::none && (!launch.sampled || gives_way) &&
      (launch.graph ? wants_replay(*call.arguments.exec) : needs_.next(launch, false).step != Step::None)) {
    call.postpone_pick(pipeline_.selector.sampler);
    return true;
  }
  return !launch.graph && launch.measured() && plan_.sampled_kernels == Plan::Use::Counters &&
         (needs_.is_first_with_code(launch) || (repeats_.may_repeat(call) && needs_.is_worth_saving(launch)));
}

Reason StudyProbe::obstacle(const LaunchCall& call) {
  return call.launch.sampled ? counter_probe_.obstacle(call) : why::none;
}

Probe& StudyProbe::probe_for(const StudyNeeds::Need& need) {
  pc_probe_.expect(need.ns);
  return need.step == Step::Samples ? static_cast<Probe&>(pc_probe_) : line_probe_;
}

void StudyProbe::hold_trace(bool held) try {
  trace_.activity().hold(held);
} catch (const VendorError& error) {
  pipeline_.recorder.notify(why::collection_failed, error.what());
}

Reason StudyProbe::begin_count(LaunchCall& call) {
  hold_trace(true);
  if (repeats_.may_repeat(call) && needs_.is_worth_saving(call.launch)) {
    needs_.note_saved(call.launch);
    if (repeats_.save(call)) {
      counted_ = call.launch;
      call.launch.caveats |= caveat::cold_cache;
    }
  }
  if (needs_.is_first_with_code(call.launch)) pc_probe_.stand_by(call.function.context->handle);
  const Reason obstacle = counter_probe_.begin(call);
  if (obstacle == why::none) return current_ = &counter_probe_, obstacle;
  pc_probe_.stand_down();
  repeats_.discard();
  hold_trace(false);
  return obstacle;
}

Reason StudyProbe::begin_later(LaunchCall& call) {
  StudyNeeds::Need need{Step::Samples};
  if (call.launch.graph) {
    const std::lock_guard lock(graphs_mutex_);
    need.ns = std::exchange(replay_ns_[*call.arguments.exec], 0);
  } else {
    need = needs_.next(call.launch, false);
    needs_.note_taken(call.launch, need);
  }
  if (need.step == Step::None || need.ns == 0) return why::not_sampled;  // another thread came first
  current_ = &probe_for(need);
  Reason obstacle = current_->obstacle(call);
  // The other way round, the launch can hang.
  if (obstacle == why::none) obstacle = current_->begin(call);
  if (obstacle == why::none && current_ == &line_probe_) hold_trace(true);
  return obstacle;
}

Reason StudyProbe::begin(LaunchCall& call) {
  began_ns_ = steady_ns();
  return call.launch.sampled ? begin_count(call) : begin_later(call);
}

void StudyProbe::end(LaunchCall& call, bool launched) {
  if (current_ == &counter_probe_) {
    if (counted_) counted_->id = call.launch.id;
    counter_probe_.end(call, launched);
    counter_probe_.make_way();
    const bool has_ended = counter_probe_.collect(plan_.patience.own_work);
    pc_probe_.stand_down();
    if (!launched || !has_ended || call.function.context->await(plan_.patience.own_work) != why::none)
      repeats_.discard();
    return;
  }
  ApiTimer::spoil();
  current_->end(call, launched);
  if (current_ == &line_probe_) {
    call.launch.untimed = why::instrumented;
    if (launched) pipeline_.recorder.submit(std::move(call.launch));
  } else if (launched) {
    if (call.launch.graph && pc_probe_.has_overflowed()) {
      const std::lock_guard lock(graphs_mutex_);
      replay_ns_[*call.arguments.exec] = kLongerReplay * pc_probe_.expected_ns();
    }
    trace_.expect(call);
  }
  // The counters' picks then pause, so that the two do not take the GPU from each other at every launch.
  pipeline_.selector.ledger.book(Ledger::kSamples, static_cast<double>(steady_ns() - began_ns_));
}

void StudyProbe::follow_up(LaunchCall& call) {
  const std::unique_ptr<Repeats, void (*)(Repeats*)> saved(&repeats_, [](Repeats* each) { each->discard(); });
  if (repeats_.has_saved()) {
    call.launch = *counted_;
    for (StudyNeeds::Need need; need = needs_.next(call.launch, true), need.step != Step::None;) {
      needs_.note_taken(call.launch, need);
      if (!repeats_.repeat(call, probe_for(need))) break;
    }
  }
  hold_trace(false);
  needs_.note_cost(static_cast<double>(steady_ns() - began_ns_));
}

}  // namespace warptally::cupti
