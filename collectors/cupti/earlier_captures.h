#pragma once

#include "collectors/cupti/api.h"
#include "collectors/driver/driver.h"

// No call shows a stream capture that began while we were not subscribed, without breaking it. But each
// capture makes a graph, and a process's graphs are numbered in order. Any failure counts as doubt.
namespace warptally::cupti::earlier_captures {

// Just before unsubscribing, where no capture is open.
void note_none(const Api& api, const Driver& driver);
// Just after subscribing: whether the process has made no graph since then, or since it started.
bool are_ruled_out(const Api& api, const Driver& driver);

}  // namespace warptally::cupti::earlier_captures
