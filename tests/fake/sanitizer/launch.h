#pragma once

#include <sanitizer_result.h>

#include "tests/fake/gpu/machine.h"

namespace fake {

// The launch whose LAUNCH_BEGIN or NODE_LAUNCH_BEGIN callback this thread is in.
struct OpenLaunch {
  Task& task;
  const Stream& stream;
  const void* callback_data;
};
extern thread_local OpenLaunch* open_launch;

// What the device patch does while a kernel runs: it adds the kernel's traffic to the slot.
void run_patch(const Task& task, const Patch& patch, warptally::instrument::Slot slot);

}  // namespace fake

#define SANITIZER_CALL TOOL_CALL(SanitizerResult)
