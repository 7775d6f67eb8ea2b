#pragma once

#include "libinject/sites/native_frames.h"

namespace warptally {

// The calls under way on this thread, innermost first, up to the first inside `last`. `hint` is anything that
// is likely to be the same when the calls are, and only speeds this up.
Addresses unwind(const void* hint, const LoadedFile& last);

}  // namespace warptally
