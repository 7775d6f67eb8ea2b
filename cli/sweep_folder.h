#pragma once

#include "report/sweep_store.h"

namespace warptally::cli {

// Makes the folder this sweep's, or finds that it already is. With `start_over`, an earlier sweep's results
// are deleted first. Throws UsageError for a folder that holds another sweep or other records.
void claim_folder(const report::SweepFolder& folder, const report::SweepPlan& plan, bool start_over);

}  // namespace warptally::cli
