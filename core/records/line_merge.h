#pragma once

#include "core/records/model.h"

namespace warptally {

// Adds up the instructions of each source line and op, the most wasteful first. A line takes its pattern and
// offset from its worst instruction. Those without line information stay apart.
std::vector<SourceLine> by_source_line(std::vector<SourceLine> instructions);

}  // namespace warptally
