#pragma once

// When work runs. A task takes its duration in real time, and its effects appear when a later call into the
// fake finds that time over, so whoever reads a result without waiting for it reads too early.

#include "tests/fake/gpu/machine.h"

namespace fake {

// Queues the task, or adds it to the graph that the stream is capturing.
void submit(Task task, const std::shared_ptr<Stream>& stream);

// Finishes every task whose time has come.
void advance();

Marks marks_of(const std::shared_ptr<Stream>& stream);
// All the work of a context. This invalidates its captures, and then refuses.
Marks marks_of(const Context& context);

bool reached(const Marks& marks);
// Lets go of the lock while it waits. A wait that does not end is a loud failure.
void wait_for(const Marks& marks, const char* waiter);

// For a call that a capture forbids unless the thread is in relaxed mode.
void refuse_during_capture();
CUstreamCaptureMode& thread_capture_mode();

}  // namespace fake
