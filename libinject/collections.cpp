#include "libinject/collections.h"

#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "collectors/cupti/engine.h"
#include "collectors/driver/driver.h"
#include "collectors/launch/barrier.h"
#include "core/config/output_path.h"
#include "core/support/clock.h"
#include "core/support/error.h"
#include "core/support/text.h"
#include "libinject/host.h"
#include "libinject/listener.h"

namespace warptally::collections {
namespace {

using namespace std::chrono_literals;
using Asker = Collection::Asker;

struct State {
  std::atomic<bool> has_seen_cuda = false;

  std::mutex changing;  // guards this block
  std::optional<bool> started;
  bool is_exiting = false;
  std::vector<std::shared_ptr<Collection>> bound;

  std::mutex latest_mutex;
  std::shared_ptr<Collection> latest;
};

State& state() {
  static auto* const process = new State;
  return *process;
}

std::unique_lock<std::mutex> lock_changes() {
  auto lock = lock_within(state().changing, 20s);
  if (!lock) throw Refusal("Another thread is still beginning or ending a collection.");
  return lock;
}

void finish_at_exit() {
  std::atexit([] { barrier(nullptr, finish); });
}

void ignore_forked_children() {
  static std::once_flag once;
  std::call_once(once, [] { pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; }); });
}

bool is_target(const Settings& settings) {
  const char* parent = std::getenv(kParentVariable);
  return settings.children || parent == nullptr || parse_count(parent) == static_cast<uint64_t>(getppid());
}

std::shared_ptr<Collection> make(Asker asker, const Settings& settings, Destination destination) {
  ignore_forked_children();
  return std::make_shared<Collection>(asker, settings, std::move(destination), Host::get().ranges,
                                      finish_at_exit);
}

// A bad variable must not stop the program, so it is only told of.
std::shared_ptr<Collection> make_from_environment() {
  const Host& host = Host::get();
  auto problems = host.problems;
  std::filesystem::path path;
  try {
    path = expand_output_path(host.settings.output);
  } catch (const UsageError& error) {
    problems.emplace_back(error.what());
    path = expand_output_path(Settings::parse({}, problems).output);
  }
  if (host.settings.replay == Replay::Application)
    problems.emplace_back("Only `warptally run` can replay the application.");
  const char* manifest = std::getenv(kManifestVariable);
  // The path is absolute, since the program may change directory.
  auto made = make(Asker::Environment, host.settings,
                   {start_directory() / path, manifest != nullptr ? manifest : ""});
  if (!problems.empty()) made->recorder().notify(why::bad_setting, fmt::to_string(fmt::join(problems, " ")));
  if (state().started) made->set_started(*state().started);
  return made;
}

void publish(std::shared_ptr<Collection> collection) {
  State& process = state();
  const std::lock_guard lock(process.latest_mutex);
  if (process.latest && !process.latest->is_free()) process.bound.push_back(process.latest);
  process.latest.swap(collection);
}

void require_room(const Settings& settings, bool is_late) {
  const auto last = latest();
  if (state().is_exiting) throw Refusal("The process is ending.");
  if (last && !last->is_finished()) {
    throw Refusal(
        last->asker() == Asker::Environment
            ? "The process is already collecting, as it has from its start. Start it with --dormant "
              "(WARPTALLY_DORMANT=1) to collect on demand."
            : "A collection is already running in the process.");
  }
  if (last && !last->can_be_followed()) {
    throw Refusal(
        "The process has used the instrumenting engine, which --lines needs. That collects once in a "
        "process, and shuts out the counters. Start the program again.");
  }
  if (last && !poll_until(3s, [&] { return last->phase() >= Phase::Left; }))
    throw Refusal("The last collection still waits for the GPU to drain, or for a stream capture to end.");
  if (is_late && !can_start_late(settings)) {
    throw Refusal(
        "The instrumenting engine, which exact lines and access widths need, must start before CUDA does. "
        "Begin collecting before the program's first CUDA call, or ask for lines with the metrics `bounds`.");
  }
  const char* injected = std::getenv(kCudaVariable);
  if (!is_late &&
      (injected == nullptr || std::string_view(injected).find("libwarptally") == std::string::npos))
    throw Refusal(
        fmt::format("{} does not name libwarptally, so CUDA would start without it.", kCudaVariable));
}

// Before CUDA has started, on_cuda_start() does the rest.
void launch(const std::shared_ptr<Collection>& collection, bool is_late) {
  Host::get().ranges.follow(collection->settings());
  if (const auto failure = is_late ? collection->start_engine(true) : std::nullopt)
    throw Refusal(failure->message);
  publish(collection);
  if (!is_late) return finish_at_exit();
  collection->activate();
  collection->recorder().flush();
  if (const auto failure = collection->recorder().written().failure; !failure.empty()) {
    collection->end();
    throw Refusal(failure);
  }
}

Settings parse_request(Asker asker, OptionValues options) {
  std::vector<std::string> problems;
  for (const char* name : {"dormant", "target-processes"}) {
    if (options.erase(name) != 0)
      problems.push_back(fmt::format("'{}' is an option of a process's start.", name));
  }
  // Whoever attaches reads the notices in the file, and the program's stderr is not theirs.
  if (asker == Asker::Outside) options.try_emplace("log-level", std::vector<std::string>{"off"});
  for (const char* name : {"cupti-library", "sanitizer-library", "log-level", "label"}) {
    if (const auto found = Host::get().options.find(name); found != Host::get().options.end())
      options.insert(*found);
  }
  Settings settings = Settings::parse(options, problems);
  if (settings.replay == Replay::Application)
    problems.emplace_back("Only `warptally run` can replay the application.");
  if (!problems.empty()) throw UsageError(fmt::to_string(fmt::join(problems, " ")));
  if (asker == Asker::Outside)
    settings.delay_seconds = std::max(settings.delay_seconds, Collection::kSettlingSeconds);
  return settings;
}

// The driver may hold a lock of its own while it injects us, so we ask it before we take ours.
void look_for_cuda() {
  if (!state().has_seen_cuda && Driver::has_started()) state().has_seen_cuda = true;
}

}  // namespace

void on_cuda_start(const std::optional<Notice>& refusal) {
  const Host& host = Host::get();
  const auto lock = lock_changes();
  if (state().has_seen_cuda.exchange(true)) return;
  auto collection = latest();
  const bool is_asked = collection && !collection->is_finished();
  if (host.settings.dormant && !refusal && is_target(host.settings)) {
    ignore_forked_children();
    finish_at_exit();
    start_listening();
  }
  if (!is_asked) {
    if (!is_target(host.settings)) return;
    if (host.settings.dormant && state().started != true)
      return refusal ? void() : cupti::prepare_late_start(host.settings);
    if (collection) Host::get().ranges.follow(host.settings);
    publish(collection = make_from_environment());
  }
  if (refusal) collection->recorder().submit(*refusal);
  if (refusal || collection->start_engine(false)) collection->activate();  // no launch will ever do it
}

bool has_seen_cuda() { return state().has_seen_cuda; }

std::shared_ptr<Collection> latest() {
  const std::lock_guard lock(state().latest_mutex);
  return state().latest;
}

std::shared_ptr<Collection> begin(Asker asker, OptionValues options) {
  const Settings settings = parse_request(asker, std::move(options));
  look_for_cuda();
  const auto lock = lock_changes();
  const bool is_late = state().has_seen_cuda;
  require_room(settings, is_late);
  auto collection =
      make(asker, settings, {std::filesystem::absolute(expand_output_path(settings.output)), {}});
  launch(collection, is_late);
  return collection;
}

std::string end(Collection& collection) {
  const auto lock = lock_changes();
  collection.end();
  return collection.recorder().written().failure;
}

void set_started(bool started) {
  look_for_cuda();
  const auto lock = lock_changes();
  const auto last = latest();
  if (last && (!last->is_finished() || last->asker() == Asker::Environment))
    return last->set_started(started);
  state().started = started;
  const Settings& settings = Host::get().settings;
  if (!started || !state().has_seen_cuda || !is_target(settings)) return;
  require_room(settings, true);
  launch(make_from_environment(), true);
}

void finish() {
  if (const auto lock = lock_within(state().changing, 10s)) state().is_exiting = true;
  const auto last = latest();
  if (last && last->asker() != Asker::Environment) last->activate();
  if (last) last->finish();
}

}  // namespace warptally::collections
