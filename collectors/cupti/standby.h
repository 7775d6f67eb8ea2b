#pragma once

#include "collectors/cupti/api.h"

// What a process does under `--dormant --lines`, between collections. A graph's kernels give PC samples only
// if sampling was enabled at its first launch, so this stays subscribed and enables it for that moment.
namespace warptally::cupti::standby {

// As CUDA starts. Throws VendorError and EngineUnavailable.
void begin(const Api& api);
// Before a collection subscribes, and after it has unsubscribed. Without begin() they do nothing.
// A collection that comes and goes during such a first launch can crash the program, so give_way() throws
// EngineUnavailable until that has ended.
void give_way();
void resume();

}  // namespace warptally::cupti::standby
