// Activity tracing. A record takes its place in a buffer at launch and gets its times when the work ends. A
// buffer goes back only when all its records are complete, unless the flush is forced. Then it cannot be read
// past a record that a call is still writing, which a slow one is for 10 ms, and a blank one for ever.

#include <cupti.h>

#include <algorithm>
#include <condition_variable>
#include <cstring>

#include "tests/fake/cupti/call.h"
#include "tests/fake/gpu/timeline.h"

using namespace fake;

namespace {

// Later releases of CUPTI append fields, so a reader must not step through a buffer by itself.
constexpr size_t kAppended = 8;

size_t size_of(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) return sizeof(CUpti_ActivityMemcpy5) + kAppended;
  if (kind == CUPTI_ACTIVITY_KIND_MEMSET) return sizeof(CUpti_ActivityMemset4) + kAppended;
  return sizeof(CUpti_ActivityKernel9) + kAppended;
}

struct Buffer {
  uint8_t* memory = nullptr;  // null once the tool has it back
  size_t capacity = 0;
  size_t used = 0;
  size_t incomplete = 0;
  bool full = false;
  bool is_stuck = false;  // it keeps all later ones back, until a flush is forced
};

thread_local bool in_buffer_callback = false;

struct Tracer : Observer {
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> kinds;
  std::deque<std::shared_ptr<Buffer>> buffers;
  size_t dropped = 0;
  bool delivering = false;
  std::condition_variable_any changed;

  // Null if the tool gives no buffer.
  std::shared_ptr<Buffer> buffer_for(size_t size) {
    if (!buffers.empty() && buffers.back()->used + size <= buffers.back()->capacity) return buffers.back();
    auto buffer = std::make_shared<Buffer>();
    size_t most_records = 0;
    {
      const auto ask = request;
      const Unlocked unlocked;
      ask(&buffer->memory, &buffer->capacity, &most_records);
    }
    if (buffer->memory == nullptr || buffer->capacity < size) return nullptr;
    if (reinterpret_cast<uintptr_t>(buffer->memory) % 8 != 0) die("an activity buffer is not aligned");
    if (!buffers.empty()) {
      buffers.back()->full = true;
      changed.notify_all();
    }
    return buffers.emplace_back(buffer);
  }

  template <class Record>
  void add(Record record, Task& task, const Stream& stream) {
    if (request == nullptr || !kinds.contains(record.kind)) return;
    task.traced = true;
    const auto buffer = task.work.trace == Trace::Dropped ? nullptr : buffer_for(size_of(record.kind));
    if (!buffer) {
      ++dropped;
      return;
    }
    record.deviceId = stream.context->device;
    record.contextId = stream.context->id;
    record.streamId = stream.id;
    // FAKE_NODE_ID_SHIFT=N gives a graph's nodes the id of the Nth call after their launch.
    record.correlationId = task.correlation + (task.graph != nullptr ? setting("FAKE_NODE_ID_SHIFT", 0) : 0);
    record.graphId = task.graph_id;
    record.graphNodeId = reinterpret_cast<uintptr_t>(task.node);
    std::memset(buffer->memory + buffer->used, 0, size_of(record.kind));
    auto* placed = new (buffer->memory + buffer->used) Record(record);
    buffer->used += size_of(record.kind);
    ++buffer->incomplete;
    const Trace way = task.work.trace;
    if (way == Trace::Slow || way == Trace::Blank) placed->kind = CUPTI_ACTIVITY_KIND_INVALID;
    if (way == Trace::Slow) {
      sleep_unlocked(std::chrono::milliseconds(10));
      if (buffer->memory != nullptr) placed->kind = record.kind;
    }
    if (way == Trace::Stuck || way == Trace::Blank) {
      buffer->is_stuck = true;
      return;
    }
    task.effects.emplace_back([buffer, placed](const Task& done) {
      --buffer->incomplete;
      if (buffer->memory == nullptr || done.work.trace == Trace::Zero) return;
      const bool reversed = done.work.trace == Trace::Reversed;
      placed->start = stamp_of(reversed ? done.end : done.start - done.work.early_ns);
      placed->end = stamp_of(reversed ? done.start : done.end);
    });
  }

  void on_replaying(const GraphExec& graph) override {
    constexpr std::chrono::nanoseconds kForEachNode{1100};
    if (!kinds.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) return;
    const auto until = std::chrono::steady_clock::now() + kForEachNode * graph.tasks.size();
    while (std::chrono::steady_clock::now() < until) continue;  // a sleep would take far longer
  }

  void on_submitting(Task& task, const Stream& stream) override {
    if (task.upload) return;
    if (task.kind == Task::kKernel) {
      add(kernel_record(task), task, stream);
    } else if (task.kind == Task::kMemset) {
      add(CUpti_ActivityMemset4{.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = task.bytes}, task, stream);
    } else if (task.kind != Task::kWait) {
      const uint8_t way =
          task.kind == Task::kToHost ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
      const auto memory = [](bool is_host) -> uint8_t {
        return is_host ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
      };
      add(CUpti_ActivityMemcpy5{.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                .copyKind = way,
                                .srcKind = memory(task.kind != Task::kToHost),
                                .dstKind = memory(task.kind == Task::kToHost),
                                .bytes = task.bytes},
          task, stream);
    }
  }

  static CUpti_ActivityKernel9 kernel_record(const Task& task) {
    return {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
            .registersPerThread = kRegisters,
            .gridX = static_cast<int32_t>(task.grid[0]),
            .gridY = static_cast<int32_t>(task.grid[1]),
            .gridZ = static_cast<int32_t>(task.grid[2]),
            .blockX = static_cast<int32_t>(task.block[0]),
            .blockY = static_cast<int32_t>(task.block[1]),
            .blockZ = static_cast<int32_t>(task.block[2]),
            .staticSharedMemory = kStaticSharedBytes,
            .dynamicSharedMemory = static_cast<int32_t>(task.shared_bytes),
            .name = task.function->name};
  }

  template <class Predicate>
  void deliver(Predicate is_due) {
    changed.wait(big_lock(), [&] { return !delivering; });
    advance();
    std::vector<Buffer> due;
    bool is_held = false;
    std::erase_if(buffers, [&](const auto& buffer) {
      const bool goes = !is_held && is_due(*buffer);
      is_held |= !goes && buffer->is_stuck;
      if (!goes) return false;
      due.push_back(*buffer);
      buffer->memory = nullptr;
      return true;
    });
    if (due.empty()) return;
    delivering = in_buffer_callback = true;
    {
      const auto give = complete;
      const Unlocked unlocked;
      for (const auto& buffer : due) give(nullptr, 0, buffer.memory, buffer.capacity, buffer.used);
    }
    delivering = in_buffer_callback = false;
    changed.notify_all();
  }

  // CUPTI's own thread.
  [[noreturn]] void deliver_full_buffers() {
    const std::lock_guard lock(big_lock());
    while (true) {
      changed.wait(big_lock(),
                   [&] { return std::ranges::any_of(buffers, [](auto& buffer) { return buffer->full; }); });
      deliver([](const Buffer& buffer) { return buffer.full && buffer.incomplete == 0; });
      sleep_unlocked(std::chrono::microseconds(200));
    }
  }
};

Tracer& tracer() {
  require(!machine().sanitizer_subscribed, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
  machine().cupti_was_used = true;
  return observing<Tracer>();
}

void require_known(CUpti_ActivityKind kind) {
  require(kind > CUPTI_ACTIVITY_KIND_INVALID && kind < CUPTI_ACTIVITY_KIND_COUNT, CUPTI_ERROR_INVALID_KIND);
}

}  // namespace

uint64_t fake::stamp_of(uint64_t epoch_ns) {
  static const uint64_t boot_ns = [] {
    const auto now_ns = [](clockid_t clock) {
      timespec time{};
      clock_gettime(clock, &time);
      return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
    };
    return setting("FAKE_WSL", 0) != 0 ? now_ns(CLOCK_REALTIME) - now_ns(CLOCK_MONOTONIC_RAW) : 0;
  }();
  return epoch_ns - boot_ns;
}

void fake::finalize_activity() { observing<Tracer>().kinds.clear(); }

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return CUPTI_CALL {
    require(request != nullptr && complete != nullptr, CUPTI_ERROR_INVALID_PARAMETER);
    if (tracer().request == nullptr) std::thread(&Tracer::deliver_full_buffers, &tracer()).detach();
    tracer().request = request;
    tracer().complete = complete;
  };
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  return CUPTI_CALL {
    require_known(kind);
    require(kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || !machine().has_pc_sampling,
            CUPTI_ERROR_NOT_COMPATIBLE);
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && machine().memset_calls != 0)
      die("kernel tracing was turned on during a memset call");
    tracer().kinds.insert(kind);
    if (kind == CUPTI_ACTIVITY_KIND_FUNCTION) machine().has_traced_functions = true;
  };
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return CUPTI_CALL {
    require_known(kind);
    tracer().kinds.erase(kind);
  };
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute, size_t* size, void* value) {
  return CUPTI_CALL { require(size != nullptr && value != nullptr, CUPTI_ERROR_INVALID_PARAMETER); };
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
  return CUPTI_CALL {
    if (in_buffer_callback) die("cuptiActivityFlushAll inside a buffer callback");
    require(tracer().complete != nullptr, CUPTI_ERROR_INVALID_OPERATION);
    const bool forced = (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
    tracer().deliver([&](const Buffer& buffer) { return forced || buffer.incomplete == 0; });
  };
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t used, CUpti_Activity** record) {
  bool found = false;
  const CUptiResult status = CUPTI_CALL {
    require(buffer != nullptr && record != nullptr, CUPTI_ERROR_INVALID_PARAMETER);
    uint8_t* next =
        *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + size_of((*record)->kind);
    if (next < buffer || next > buffer + used)
      die("cuptiActivityGetNextRecord with a record of another buffer");
    found = next != buffer + used;
    if (!found) return;
    require_known(reinterpret_cast<CUpti_Activity*>(next)->kind);
    *record = reinterpret_cast<CUpti_Activity*>(next);
  };
  return status != CUPTI_SUCCESS || found ? status : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext, uint32_t, size_t* dropped) {
  return CUPTI_CALL { *dropped = std::exchange(tracer().dropped, 0); };
}
