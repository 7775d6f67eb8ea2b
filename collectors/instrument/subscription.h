#pragma once

#include "collectors/instrument/api.h"

namespace warptally::instrument {

// Becomes the process's one subscriber, for the watched driver calls, contexts, modules, launches and graph
// nodes. Throws EngineUnavailable, and then leaves nothing behind.
void subscribe(const Api& api, Sanitizer_CallbackFunc callback, void* argument);

}  // namespace warptally::instrument
