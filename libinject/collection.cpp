#include "libinject/collection.h"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "collectors/launch/barrier.h"
#include "core/support/clock.h"
#include "core/support/threads.h"
#include "libinject/host.h"

namespace warptally {
namespace {

using namespace std::chrono_literals;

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
  const char* address = asker == Asker::Environment ? std::getenv(kCountsVariable) : nullptr;
  if (address != nullptr) shared_counts_ = SharedCounts::join(address);
  if (!shared_counts_) return;
  selector_.sampler.place_count = [this](const Sampler::Subject& subject, bool own_series) {
    const SeriesKey key{subject.shape, static_cast<uint64_t>(subject.device)};
    return shared_counts_->add({static_cast<uint32_t>(getpid()), static_cast<uint32_t>(started_ns_)},
                               subject.kernel, own_series ? std::optional(key) : std::nullopt,
                               subject.origin != Sampler::Origin::Plain);
  };
}

Collection::~Collection() { delete engine_.engine; }

std::optional<Notice> Collection::start_engine(bool is_late) {
  is_late_ = is_late;
  // A late engine is called back before it is known here, so our caller activates it.
  const auto on_use = [this] {
    if (!is_late_) activate();
  };
  engine_ = warptally::start_engine({settings_, ranges_, selector_, recorder_, phase_, on_use, at_exit_,
                                     is_late, asker_ == Asker::Outside, stacks_ ? &*stacks_ : nullptr},
                                    asker_ == Asker::Environment && !is_late);
  since_ = Clock::now();  // only now are we watching, and loading CUPTI can take longer than a delay
  return engine_.failure;
}

void Collection::activate() {
  if (active_) return;
  std::call_once(activation_, [this] {
    // A program that begins a collection may have reloaded its code. A job that is visited has not.
    const uint64_t code_ns = asker_ == Asker::Outside ? Host::get().made_ns : started_ns_;
    const bool sees_start = !is_late_ && settings_.delay_seconds == 0 && settings_.profile_from_start;
    recorder_.start({engine_.kind, command_line(), started_ns_, code_ns, sees_start}, shared_from_this());
    at_exit_();
    if (engine_.engine != nullptr)
      start_background_thread("warptally-poll", [self = shared_from_this()] { self->keep_polling(); });
    active_ = true;
  });
}

std::unique_lock<std::mutex> Collection::lock_engine() { return lock_within(engine_mutex_, 10s); }

// Returns when to look again.
Collection::Clock::time_point Collection::follow_window() {
  const auto now = Clock::now();
  if (phase_ == Phase::Delayed) {
    if (now < since_ + in_ns(settings_.delay_seconds)) return since_ + in_ns(settings_.delay_seconds);
    since_ = now;
    recorder_.open_window();
    phase_ = Phase::Recording;
    engine_.engine->follow_switch();
  }
  if (!settings_.duration_seconds) return Clock::time_point::max();
  const auto due = since_ + engine_.engine->set_up_time() + in_ns(*settings_.duration_seconds);
  if (now < due) return due;
  end_engine();
  return Clock::time_point::max();
}

void Collection::keep_polling() {
  Engine& engine = *engine_.engine;
  for (bool is_first = true;; is_first = false) {
    auto due = Clock::time_point::max();
    std::unique_lock lock(engine_mutex_);
    if (phase_ >= Phase::Left) return;
    barrier(&recorder_, [&] {
      if (phase_ == Phase::Leaving) return try_to_leave();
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
  const bool whole = is_finished() || (lock && engine_.engine->flush());
  resolve_stacks();
  recorder_.flush();
  return whole;
}

void Collection::set_started(bool started) {
  selector_.filter.set_started(started);
  if (!has_results()) return;
  if (const auto lock = lock_engine(); lock && !is_finished()) engine_.engine->follow_switch();
}

void Collection::try_to_leave() {
  const auto departure = engine_.engine != nullptr ? engine_.engine->leave() : Engine::Departure::Free;
  is_free_ = departure == Engine::Departure::Free;
  Phase leaving = Phase::Leaving;  // unless an exit has not waited for us
  if (departure != Engine::Departure::NotYet) phase_.compare_exchange_strong(leaving, Phase::Left);
}

void Collection::complete(Engine::Ending ending) {
  if (engine_.engine != nullptr) barrier(&recorder_, [&] { engine_.engine->complete(ending); });
}

void Collection::end_engine() {
  if (is_finished()) return;
  const bool was_delayed = phase_.exchange(Phase::Leaving) == Phase::Delayed;
  recorder_.close_window();
  complete(Engine::Ending::OfCollection);
  barrier(&recorder_, [&] { try_to_leave(); });
  complete_file(was_delayed);
}

void Collection::end() {
  activate();
  const std::lock_guard lock(engine_mutex_);  // whose holders' waits are bounded
  end_engine();
}

void Collection::finish() {
  if (phase_ == Phase::Exited) return;
  const auto lock = lock_engine();
  const Phase was = phase_;
  if (was <= Phase::Recording) phase_ = Phase::Leaving;
  if (lock && was != Phase::Exited && !is_free_) complete(Engine::Ending::OfProcess);
  phase_ = Phase::Exited;
  if (was <= Phase::Recording) complete_file(was == Phase::Delayed);
}

void Collection::resolve_stacks() {
  if (stacks_) barrier(&recorder_, [&] { stacks_->resolve(); });
}

void Collection::complete_file(bool was_delayed) {
  resolve_stacks();
  if (ranges_.kept().size() == RangeTracker::kMostNames)
    recorder_.notify(why::too_many_ranges,
                     fmt::format("NVTX ranges have {} names or more", RangeTracker::kMostNames));
  const std::string unmatched =
      selector_.filter.unmatched(recorder_.launches(), selector_.kernels, ranges_.kept());
  if (!unmatched.empty()) recorder_.notify(why::filter_matched_nothing, unmatched);
  // `attach` always waits a moment, which its user cannot shorten.
  const bool is_settling = asker_ == Asker::Outside && settings_.delay_seconds <= kSettlingSeconds;
  if (was_delayed && !is_settling && engine_.engine != nullptr) {
    recorder_.notify(why::delay_too_long,
                     fmt::format("The end came within the delay of {:g} s, so nothing was recorded",
                                 settings_.delay_seconds));
  }
  recorder_.finish();
}

}  // namespace warptally
