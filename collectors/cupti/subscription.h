#pragma once

#include "collectors/cupti/api.h"

namespace warptally::cupti {

// Becomes the process's one CUPTI subscriber, for the watched driver calls (with `all_calls`, for every
// runtime and driver call), contexts, modules and fatal errors. Throws EngineUnavailable, and then leaves
// nothing behind.
void subscribe(const Api& api, CUpti_CallbackFunc callback, void* argument, bool all_calls);

}  // namespace warptally::cupti
