#pragma once

namespace warptally::instrument {

// A forked child that calls exit() runs the Sanitizer API's destructors. Through the descriptors and mappings
// that it shares with its parent they send commands to the GPU, and the parent's next patched kernel faults
// or hangs. From now on such a child is cut off from the driver first. It could not have used CUDA in any
// case.
void guard_forked_children();

}  // namespace warptally::instrument
