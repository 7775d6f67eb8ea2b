#pragma once

#include <sanitizer_stream.h>

#include <optional>

#include "tests/fake/gpu/machine.h"

namespace fake {

// The launch whose LAUNCH_BEGIN or NODE_LAUNCH_BEGIN callback this thread is in.
struct OpenLaunch {
  Task& task;
  const Stream& stream;
  uint64_t grid_id;
  // It reaches the stream together with the launch: the driver holds its locks from the callback until then.
  std::optional<const void*> data;
};
extern thread_local OpenLaunch* open_launch;

// A legacy stream's handle comes back after a reset.
Sanitizer_StreamHandle handle_of(const Stream& stream);

// The callback data that was last set on a stream. Nothing clears it, not even the end of the context.
const void*& callback_data(Sanitizer_StreamHandle stream);

// What the device patch does while a kernel runs: it adds the kernel's traffic to the slot.
void run_patch(const Task& task, const Patch& patch, const void* data, uint64_t grid_id);

}  // namespace fake

#define SANITIZER_CALL TOOL_CALL(SanitizerResult)
