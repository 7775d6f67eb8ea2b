#include "tests/fake/gpu/observer.h"

#include <utility>

namespace fake {
namespace {

thread_local bool claimed = false;
thread_local const ApiCall* innermost = nullptr;
// A runtime call shares its number with the driver calls that it makes.
thread_local uint32_t runtime_correlation = 0;

uint32_t next_correlation() {
  static uint32_t last = 0;
  return ++last;
}

const char* name_of(CUfunction launched) {
  if (const auto function = machine().functions.find(launched)) return function->name;
  const auto kernel = machine().kernels.find(launched);
  return kernel ? kernel->name : nullptr;
}

}  // namespace

void claim_next_call() { claimed = true; }

DriverScope::DriverScope(uint32_t id, const char* name, const void* params, CUfunction launched)
    : call{.id = id, .name = name, .params = params}, outer_(std::exchange(innermost, &call)) {
  call.symbol = name_of(launched);
  call.by_tool = !std::exchange(claimed, false);
  call.correlation = !call.by_tool && runtime_correlation != 0 ? runtime_correlation : next_correlation();
  call.scratch = &scratch_;
  if (machine().phase == Machine::kRunning) notify(&Observer::on_call, call);
}

DriverScope::~DriverScope() {
  call.entering = false;
  if (machine().phase == Machine::kRunning) notify(&Observer::on_call, call);
  innermost = outer_;
}

const ApiCall& current_call() { return *innermost; }

std::shared_ptr<Context> reported_context() {
  return context_stack().empty() ? nullptr : machine().contexts.find(context_stack().back());
}

RuntimeCall::RuntimeCall(uint32_t id, const char* name) : id_(id), name_(name) { announce(true); }

RuntimeCall::~RuntimeCall() {
  announce(false);
  runtime_correlation = 0;
}

void RuntimeCall::announce(bool entering) {
  if (forked()) return;
  const std::lock_guard lock(big_lock());
  if (entering) runtime_correlation = next_correlation();
  ApiCall call{.runtime = true, .id = id_, .name = name_, .entering = entering};
  call.correlation = runtime_correlation;
  call.scratch = &scratch_;
  if (machine().phase == Machine::kRunning) notify(&Observer::on_call, call);
}

}  // namespace fake
