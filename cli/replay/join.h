#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/replay/recorded_process.h"
#include "core/settings.h"

namespace warptally::cli {

// The counters that a chip has, under both engines.
using TargetOfChip = std::function<MetricTarget(const std::string& chip)>;

// The reference chips of a process's devices. A run that only times does not name its chips.
std::vector<std::string> chips_of(const RecordedProcess& process);

// Rewrites the timed run's file with the counters that the other runs found for the same launches.
void join_runs(const RecordedProcess& timed, const std::vector<const RecordedProcess*>& counted,
               const Settings& settings, const TargetOfChip& target_of);

}  // namespace warptally::cli
