#pragma once

// How the fake CUPTI and the fake Sanitizer API learn what the fake driver does.

#include "tests/fake/gpu/machine.h"

namespace fake {

struct ApiCall {
  bool runtime = false;
  uint32_t id = 0;  // CUPTI and the Sanitizer API number the calls alike
  const char* name = nullptr;
  const void* params = nullptr;
  const char* symbol = nullptr;
  bool by_tool = false;
  bool entering = true;
  int status = 0;
  uint32_t correlation = 0;
  uint64_t* scratch = nullptr;
};

enum class Change { kContextCreated, kContextDestroying, kContextDestroyed, kModuleLoaded, kModuleUnloading };

// Called with the big lock held.
struct Observer {
  virtual ~Observer() = default;
  virtual void on_call(ApiCall&) {}
  virtual void on_change(Change, const Context&, const Module*) {}
  // The module is told of again, since its cubin has gained this function.
  virtual void on_new_code(const Function&) {}
  virtual void on_replaying(const GraphExec&) {}
  virtual void on_submitting(Task&, const Stream&) {}
};

// The state of a part of a tool library. It observes from its first use.
template <class Part>
Part& observing() {
  static Part* const part = static_cast<Part*>(machine().observers.emplace_back(new Part));
  return *part;
}

template <class... Parameters, class... Arguments>
void notify(void (Observer::*method)(Parameters...), Arguments&&... arguments) {
  // The list can grow while an observer has let go of the lock.
  for (size_t index = 0; index < machine().observers.size(); ++index) {
    (machine().observers[index]->*method)(arguments...);
  }
}

// Announces a driver call's start, and its end when it goes out of scope.
class DriverScope {
 public:
  DriverScope(uint32_t id, const char* name, const void* params, CUfunction launched);
  ~DriverScope();
  DriverScope(const DriverScope&) = delete;
  DriverScope& operator=(const DriverScope&) = delete;

  ApiCall call;

 private:
  uint64_t scratch_ = 0;
  const ApiCall* outer_;
};

// The driver call that this thread is in.
const ApiCall& current_call();

// The calling thread's context as a callback reports it, or null.
std::shared_ptr<Context> reported_context();

// The callbacks that a subscriber has turned on.
class Subscription {
 public:
  static constexpr uint32_t kDomains = 16;
  static constexpr uint32_t kIds = 1024;

  void enable(uint32_t domain, uint32_t id, bool on) { enabled_.at(domain).at(id) = on; }
  void enable(uint32_t domain, bool on) { enabled_.at(domain).fill(on); }
  bool wants(uint32_t domain, uint32_t id) const { return enabled_.at(domain).at(id); }

 private:
  std::array<std::array<bool, kIds>, kDomains> enabled_{};
};

}  // namespace fake
