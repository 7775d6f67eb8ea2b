#pragma once

#include "cli/process/profiled_run.h"

namespace warptally::cli {

inline constexpr const char* kExplainOverhead = "25";

// Runs the program and, if `reruns`, again for the lines that are still missing. The result is the first
// run's, whose files then hold both. Throws UsageError.
RunResult run_explained(ProfiledRun run, bool reruns);

}  // namespace warptally::cli
