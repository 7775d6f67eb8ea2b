// Streams, their capture, and events.

#include <utility>

#include "tests/fake/driver/call.h"

using namespace fake;

namespace {

std::shared_ptr<Event> event_at(CUevent handle) {
  return machine().events.at(handle, CUDA_ERROR_INVALID_HANDLE);
}

// What the host may wait for or ask about, which captured work is not.
Marks awaited(const std::shared_ptr<Stream>& stream) {
  if (stream->capture) stream->capture->invalid = true;
  require(!stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  refuse_during_capture();
  return marks_of(stream);
}

Marks awaited(const Event& event) {
  if (const auto capture = event.capture.lock()) {
    capture->invalid = true;
    throw Refusal{CUDA_ERROR_CAPTURED_EVENT};
  }
  refuse_during_capture();
  return event.marks;
}

CUstreamCaptureStatus capture_status(CUstream handle) {
  const auto stream = stream_of(handle);
  for (const auto& [each, other] : machine().streams) {
    const bool is_implied = stream == other->context->legacy_stream && other->blocking && other->capture;
    require(!is_implied, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  }
  if (!stream->capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  return stream->capture->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

}  // namespace

CUresult cuStreamCreate(CUstream* handle, unsigned int flags) {
  return DRIVER_CALL(cuStreamCreate, handle, flags) {
    *handle = create_stream(healthy_context(), (flags & CU_STREAM_NON_BLOCKING) == 0)->handle;
  };
}

CUresult cuStreamDestroy_v2(CUstream handle) {
  return DRIVER_CALL(cuStreamDestroy_v2, handle) {
    if (!stream_of(handle)->queue.empty()) die("the fake cannot destroy a stream that has work");
    machine().streams.erase(handle);
  };
}

// The fake's host functions say by a flag whether they would have returned.
CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* flag) {
  return DRIVER_CALL(cuLaunchHostFunc, handle, function, flag) {
    submit({.work = {.waits_for = static_cast<std::atomic<bool>*>(flag)}}, stream_of(handle));
  };
}

CUresult cuStreamGetId(CUstream handle, unsigned long long* id) {
  return DRIVER_CALL(cuStreamGetId, handle, id) { *id = stream_of(handle)->id; };
}

CUresult cuStreamQuery(CUstream handle) {
  return DRIVER_CALL(cuStreamQuery, handle) {
    const auto stream = stream_of(handle);
    require_healthy(*stream->context);
    require(reached(awaited(stream)), CUDA_ERROR_NOT_READY);
  };
}

CUresult cuStreamSynchronize(CUstream handle) {
  return DRIVER_CALL(cuStreamSynchronize, handle) {
    const auto stream = stream_of(handle);
    wait_for(awaited(stream), "cuStreamSynchronize");
    require_healthy(*stream->context);
  };
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event_handle, unsigned int flags) {
  return DRIVER_CALL(cuStreamWaitEvent, handle, event_handle, flags) {
    const auto stream = stream_of(handle);
    const auto event = event_at(event_handle);
    if (const auto capture = event->capture.lock()) {
      if (current_call().by_tool) die("cuStreamWaitEvent joined the program's capture");
      stream->capture = capture;
    } else {
      submit({.work = {.duration_ns = 0}, .after = event->marks}, stream);
    }
  };
}

CUresult cuStreamWaitValue32_v2(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned int flags) {
  return DRIVER_CALL(cuStreamWaitValue32_v2, handle, address, value, flags) {
    require(flags == CU_STREAM_WAIT_VALUE_GEQ, CUDA_ERROR_INVALID_VALUE);
    auto* word = reinterpret_cast<uint32_t*>(memory_at(address, sizeof value));
    submit({.work = {.duration_ns = 0}, .is_let_go = [=] { return std::atomic_ref(*word).load() >= value; }},
           stream_of(handle));
  };
}

CUresult cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  return DRIVER_CALL(cuStreamBeginCapture_v2, handle, mode) {
    const auto stream = stream_of(handle);
    require(stream != stream->context->legacy_stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    require(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    stream->capture = std::make_shared<Capture>(Capture{create_graph(), mode, std::this_thread::get_id()});
  };
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return DRIVER_CALL(cuStreamEndCapture, handle, graph) {
    const auto capture = stream_of(handle)->capture;
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    for (const auto& [other, stream] : machine().streams) {
      if (stream->capture == capture) stream->capture = nullptr;
    }
    *graph = capture->invalid ? nullptr : capture->graph->handle;
    require(!capture->invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  };
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return DRIVER_CALL(cuStreamIsCapturing, handle, status) { *status = capture_status(handle); };
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return DRIVER_CALL(cuThreadExchangeStreamCaptureMode, mode) { std::swap(*mode, thread_capture_mode()); };
}

CUresult cuEventCreate(CUevent* handle, unsigned int flags) {
  return DRIVER_CALL(cuEventCreate, handle, flags) {
    auto context = healthy_context();
    const auto event = machine().events.create();
    event->context = std::move(context);
    event->keeps_time = (flags & CU_EVENT_DISABLE_TIMING) == 0;
    *handle = event->handle;
  };
}

CUresult cuEventDestroy_v2(CUevent handle) {
  return DRIVER_CALL(cuEventDestroy_v2, handle) { machine().events.erase(event_at(handle)->handle); };
}

CUresult cuEventRecord(CUevent handle, CUstream stream_handle) {
  return DRIVER_CALL(cuEventRecord, handle, stream_handle) {
    const auto event = event_at(handle);
    const auto stream = stream_of(stream_handle);
    require(event->context == stream->context, CUDA_ERROR_INVALID_HANDLE);
    event->capture = stream->capture;
    if (stream->capture) return;
    Task task{.work = {.duration_ns = 0}};
    if (event->keeps_time)
      task.effects.emplace_back([event](const Task& done) { event->reached_ns = done.end; });
    submit(std::move(task), stream);
    event->marks = marks_of(stream);
  };
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return DRIVER_CALL(cuEventElapsedTime, milliseconds, start, end) {
    const auto from = event_at(start), to = event_at(end);
    require(from->keeps_time && to->keeps_time && !from->marks.empty() && !to->marks.empty(),
            CUDA_ERROR_INVALID_HANDLE);
    require(reached(awaited(*from)) && reached(awaited(*to)), CUDA_ERROR_NOT_READY);
    *milliseconds = static_cast<float>(to->reached_ns - from->reached_ns) / 1e6F;
  };
}

CUresult cuEventQuery(CUevent handle) {
  return DRIVER_CALL(cuEventQuery, handle) {
    const auto event = event_at(handle);
    require_healthy(*event->context);
    require(reached(awaited(*event)), CUDA_ERROR_NOT_READY);
  };
}

CUresult cuEventSynchronize(CUevent handle) {
  return DRIVER_CALL(cuEventSynchronize, handle) {
    const auto event = event_at(handle);
    wait_for(awaited(*event), "cuEventSynchronize");
    require_healthy(*event->context);
  };
}
