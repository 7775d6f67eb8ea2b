#pragma once

namespace warptally::instrument {

// A forked child that calls exit() runs the Sanitizer API's destructors, and through the driver's descriptors
// that it inherited they free device memory that the parent's patched kernels still use. A forked child
// cannot use CUDA in any case, so from now on each one finds /dev/null behind those descriptors.
void cut_forked_children_off();

}  // namespace warptally::instrument
