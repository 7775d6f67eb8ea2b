#pragma once

// What every entry point of the fake shares: its lock, refusals, and the failures that a test asks for.
//
//   FAKE_FAIL=NAME:N[+][:STATUS],...   the tool's Nth call of NAME fails, or with + all from then on
//   FAKE_SLOW=PREFIX:MS[+]             the first call whose name begins so, or with + each, takes that long
//   FAKE_CALL_LOG=FILE                 gets a line `NAME STATUS` for each of the tool's calls

#include <chrono>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace fake {

// Guards all of the fake's state.
std::mutex& big_lock();

// Lets go of the lock, to call back into the tool or to sleep.
struct Unlocked {
  Unlocked() { big_lock().unlock(); }
  ~Unlocked() { big_lock().lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
};

inline void sleep_unlocked(std::chrono::nanoseconds time) {
  const Unlocked unlocked;
  std::this_thread::sleep_for(time);
}

struct Refusal {
  int status;
};

inline void require(bool holds, int status) {
  if (!holds) throw Refusal{status};
}

// For what would crash or hang the real libraries.
[[noreturn]] void die(const std::string& what);

// A variable of the environment, or nothing.
std::string_view setting(const char* name);
int setting(const char* name, int fallback);

// Whether this is the child of a process that had started CUDA.
bool forked();
void watch_forks();

void delay_if_asked(std::string_view name);
void fail_if_asked(std::string_view name);
void log_call(std::string_view name, int status);

// Runs the body of an entry point, with the lock held, and gives its status.
template <class Body>
int attempt(const char* name, bool by_tool, Body&& body) {
  int status = 0;
  try {
    if (by_tool) fail_if_asked(name);
    body();
  } catch (const Refusal& refusal) {
    status = refusal.status;
  }
  if (by_tool) log_call(name, status);
  return status;
}

template <class Status>
struct ToolCall {
  const char* name;

  template <class Body>
  Status operator<<(Body&& body) const {
    if (forked()) die(std::string(name) + " in a forked child");
    delay_if_asked(name);
    const std::lock_guard lock(big_lock());
    return static_cast<Status>(attempt(name, true, body));
  }
};

// State that outlives static destruction, as the program's threads and the tool's exit handlers may.
template <class State>
State& immortal() {
  static State* const state = new State;
  return *state;
}

}  // namespace fake

// `return TOOL_CALL(CUptiResult) { body };`
#define TOOL_CALL(Status) fake::ToolCall<Status>{__func__} << [&]
