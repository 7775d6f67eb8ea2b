#include "libinject/collection.h"

#include <fmt/format.h>

#include <fstream>

#include "collectors/launch/barrier.h"
#include "core/support/clock.h"
#include "core/support/threads.h"

namespace warptally {
namespace {

using namespace std::chrono_literals;
using Ended = Engine::Ended;

std::vector<std::string> command_line() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

std::chrono::nanoseconds in_ns(double seconds) {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

}  // namespace

Collection::Collection(Asker asker, Settings settings, Destination destination, RangeTracker& ranges,
                       void (*at_exit)())
    : asker_(asker),
      settings_(std::move(settings)),
      ranges_(ranges),
      at_exit_(at_exit),
      started_ns_(epoch_ns()),
      recorder_(settings_, std::move(destination), ranges) {
  if (settings_.sites) stacks_.emplace(recorder_);
}

Collection::~Collection() { delete engine_.engine; }

std::optional<Notice> Collection::start_engine(bool is_late) {
  // A late engine is called back before it is known here, so our caller activates it.
  const auto on_use = [this, is_late] {
    if (!is_late) activate();
  };
  engine_ = warptally::start_engine({settings_, ranges_, selector_, recorder_, on_use, at_exit_, is_late,
                                     is_delayed_, stacks_ ? &*stacks_ : nullptr},
                                    asker_ == Asker::Environment && !is_late);
  since_ = Clock::now();  // only now are we watching, and loading CUPTI can take longer than a delay
  return engine_.failure;
}

void Collection::activate() {
  if (active_) return;
  std::call_once(activation_, [this] {
    recorder_.start({engine_.kind, command_line(), started_ns_}, shared_from_this());
    at_exit_();
    if (engine_.engine != nullptr)
      start_background_thread("warptally-poll", [self = shared_from_this()] { self->keep_polling(); });
    active_ = true;
  });
}

std::unique_lock<std::timed_mutex> Collection::lock_engine() {
  return {engine_mutex_, std::chrono::system_clock::now() + 10s};
}

// Returns when to look again.
Collection::Clock::time_point Collection::follow_window() {
  const auto now = Clock::now();
  if (is_delayed_) {
    if (now < since_ + in_ns(settings_.delay_seconds)) return since_ + in_ns(settings_.delay_seconds);
    is_delayed_ = false;
    since_ = now;
    recorder_.open_window();
    engine_.engine->start();
  }
  if (!settings_.duration_seconds) return Clock::time_point::max();
  const auto due = since_ + engine_.engine->set_up_time() + in_ns(*settings_.duration_seconds);
  if (now < due) return due;
  end_engine();
  return Clock::time_point::max();
}

void Collection::keep_polling() {
  Engine& engine = *engine_.engine;
  for (bool is_first = true; !exiting_; is_first = false) {
    auto due = Clock::time_point::max();
    std::unique_lock lock(engine_mutex_);
    if (exiting_ || ended_ != Ended::NotYet) return;
    barrier(&recorder_, [&] {
      if (finished_) return void(ended_ = engine.end());
      if (!is_first) engine.poll();
      due = follow_window();
    });
    lock.unlock();
    resolve_stacks();
    std::this_thread::sleep_until(std::min(due, Clock::now() + engine.poll_interval()));
  }
}

bool Collection::flush() {
  const auto lock = lock_engine();
  const bool whole = finished_ || (lock && engine_.engine->flush());
  resolve_stacks();
  recorder_.flush();
  return whole;
}

void Collection::set_started(bool started) {
  selector_.filter.set_started(started);
  if (!has_results()) return;
  if (const auto lock = lock_engine(); lock && !finished_) engine_.engine->follow_switch();
}

void Collection::end_engine() {
  if (finished_.exchange(true)) return;
  recorder_.close_window();
  if (engine_.engine == nullptr) {
    ended_ = Ended::Free;
  } else {
    barrier(&recorder_, [&] { ended_ = engine_.engine->end(); });
  }
  complete_file();
}

void Collection::end() {
  activate();
  const std::lock_guard lock(engine_mutex_);  // whose holders' waits are bounded
  end_engine();
}

void Collection::finish() {
  if (exiting_.exchange(true)) return;
  const auto lock = lock_engine();
  const bool was_finished = finished_.exchange(true);
  if (lock && engine_.engine != nullptr && (ended_ == Ended::NotYet || is_instrumented()))
    barrier(&recorder_, [&] { engine_.engine->finish(); });
  if (!was_finished) complete_file();
}

void Collection::resolve_stacks() {
  if (stacks_) barrier(&recorder_, [&] { stacks_->resolve(); });
}

void Collection::complete_file() {
  resolve_stacks();
  if (ranges_.kept().size() == RangeTracker::kMostNames)
    recorder_.notify(why::too_many_ranges,
                     fmt::format("NVTX ranges have {} names or more", RangeTracker::kMostNames));
  const std::string unmatched =
      selector_.filter.unmatched(recorder_.launches(), selector_.kernels, ranges_.kept());
  if (!unmatched.empty()) recorder_.notify(why::filter_matched_nothing, unmatched);
  // `attach` always waits a moment, which its user cannot shorten.
  const bool is_settling = asker_ == Asker::Outside && settings_.delay_seconds <= kSettlingSeconds;
  if (is_delayed_ && !is_settling && engine_.engine != nullptr) {
    recorder_.notify(why::delay_too_long,
                     fmt::format("The end came within the delay of {:g} s, so nothing was recorded",
                                 settings_.delay_seconds));
  }
  recorder_.finish();
}

}  // namespace warptally
