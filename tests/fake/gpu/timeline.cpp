#include "tests/fake/gpu/timeline.h"

#include <algorithm>
#include <chrono>

#include "tests/fake/gpu/observer.h"

namespace fake {
namespace {

constexpr uint64_t kLatencyNs = 20'000;
constexpr size_t kPatchStackBytes = 36 << 20;
constexpr size_t kQueueDepth = 1024;
constexpr auto kDeadlock = std::chrono::seconds(30);

uint64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Whether the first task of the stream is over.
bool run_first(Stream& stream, uint64_t now) {
  Task& task = stream.queue.front();
  if (stream.context->fault != CUDA_SUCCESS) return true;
  if (!reached(task.after)) return false;
  task.start = std::max(task.start, stream.idle_since);
  for (const auto& mark : task.after) task.start = std::max(task.start, mark.stream->idle_since);
  task.after.clear();
  if (now < task.start) return false;
  if (task.is_let_go) {  // all that was queued meanwhile follows without a gap
    if (!task.is_let_go()) return false;
    task.is_let_go = nullptr;
    task.start = stream.queue.back().start;
  }

  if (task.work.sets != nullptr) *task.work.sets = true;
  if (task.work.waits_for != nullptr && !*task.work.waits_for) {
    task.end = now;
    return false;
  }
  task.end = std::max(task.end, task.start + task.work.duration_ns);
  if (now < task.end) return false;

  stream.idle_since = task.end;
  stream.context->fault = task.fault;
  if (task.fault != CUDA_SUCCESS) return true;
  if (task.work.runs != nullptr) ++*task.work.runs;
  for (const auto& effect : task.effects) effect(task);
  return true;
}

// The legacy stream and the blocking streams wait for each other.
void add_implicit_order(Task& task, const std::shared_ptr<Stream>& stream) {
  const auto& legacy = stream->context->legacy_stream;
  for (const auto& [handle, other] : machine().streams) {
    if (other == stream || other->context != stream->context) continue;
    if (stream == legacy ? !other->blocking : other != legacy || !stream->blocking) continue;
    if (other->capture) other->capture->invalid = true;
    require(!other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!other->queue.empty()) task.after.push_back(marks_of(other).front());
  }
}

void capture(Task task, Capture& into) {
  if (current_call().by_tool) die(std::string(current_call().name) + " put work into the program's capture");
  require(!into.invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  into.graph->nodes.emplace_back(machine().nodes.create())->task = std::move(task);
}

}  // namespace

void submit(Task task, const std::shared_ptr<Stream>& stream) {
  require(stream->context->fault == CUDA_SUCCESS, stream->context->fault);
  if (stream->capture) return capture(std::move(task), *stream->capture);

  if (task.function && task.function->module->patched && stream->context->patch_stacks == 0) {
    require(free_memory() >= kPatchStackBytes, CUDA_ERROR_OUT_OF_MEMORY);
    stream->context->patch_stacks = kPatchStackBytes;
  }
  task.correlation = current_call().correlation;
  notify(&Observer::on_submitting, task, *stream);
  add_implicit_order(task, stream);
  if (task.counted) task.after = marks_of(*stream->context);
  task.start = now_ns() + kLatencyNs;
  const bool counted = task.counted, is_kernel = task.kind == Task::kKernel;
  if (!task.upload) stream->queue.push_back(std::move(task));

  if (counted || (is_kernel && setting("CUDA_LAUNCH_BLOCKING", 0) != 0))
    wait_for(marks_of(stream), "a blocking launch");
  if (stream->queue.size() > kQueueDepth)
    wait_for({{stream, stream->finished + 1}}, "a launch on a full queue");
}

void advance() {
  const uint64_t now = now_ns();
  for (bool moved = true; moved;) {
    moved = false;
    for (const auto& [handle, stream] : machine().streams) {
      while (!stream->queue.empty() && run_first(*stream, now)) {
        stream->queue.pop_front();
        ++stream->finished;
        moved = true;
      }
    }
  }
}

Marks marks_of(const std::shared_ptr<Stream>& stream) {
  return {{stream, stream->finished + stream->queue.size()}};
}

Marks marks_of(const Context& context) {
  Marks marks;
  for (const auto& [handle, stream] : machine().streams) {
    if (stream->context.get() != &context) continue;
    if (stream->capture) stream->capture->invalid = true;
    require(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    marks.push_back(marks_of(stream).front());
  }
  return marks;
}

bool reached(const Marks& marks) {
  return std::ranges::all_of(marks, [](const Mark& mark) {
    return mark.stream->finished >= mark.tasks || mark.stream->context->destroyed;
  });
}

void wait_for(const Marks& marks, const char* waiter) {
  const auto deadline = std::chrono::steady_clock::now() + kDeadlock;
  for (advance(); !reached(marks); advance()) {
    if (std::chrono::steady_clock::now() > deadline)
      die(std::string(waiter) + " waits for work that never ends");
    sleep_unlocked(std::chrono::nanoseconds(kLatencyNs));
  }
}

void refuse_during_capture() {
  if (thread_capture_mode() == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (const auto& [handle, stream] : machine().streams) {
    const auto& capture = stream->capture;
    if (!capture || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED) continue;
    const bool global = capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                        thread_capture_mode() == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (!global && capture->thread != std::this_thread::get_id()) continue;
    capture->invalid = true;
    throw Refusal{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED};
  }
}

CUstreamCaptureMode& thread_capture_mode() {
  thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

}  // namespace fake
