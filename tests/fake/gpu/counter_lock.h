#pragma once

// One process at a time holds the hardware counters. It holds a POSIX lock on FAKE_COUNTER_LOCK=FILE.

namespace fake {

// The pid of another process that holds them, or 0.
int counter_holder();
bool take_counters();
void release_counters();

}  // namespace fake
