#pragma once

#include "core/records/model.h"

namespace warptally::cupti {

// What CUPTI counts for one instruction in a launch.
struct InstructionCounts {
  // Executions by a warp. A generic pointer can have several kinds.
  double loads = 0, stores = 0, atomics = 0, async_copies = 0;
  double shared_loads = 0, shared_stores = 0, shared_atomics = 0, local_loads = 0, local_stores = 0;
  double of_1_byte = 0, of_2_bytes = 0, of_8_bytes = 0, of_16_bytes = 0;  // any other is of 4
  double global_threads = 0, shared_threads = 0;
  double sectors = 0, fewest_sectors = 0, local_sectors = 0;
  double cache_lines = 0;  // of 128 bytes
  double wavefronts = 0, fewest_wavefronts = 0;
};

// Whether lanes may have shared a global address, so that they asked for fewer bytes than the counts allow.
bool may_share_addresses(const InstructionCounts& counts);

// One for each kind of memory that it reached, without a place. CUPTI does not show addresses, so the
// requested bytes are the most that the counts allow, and the pattern is the likeliest.
std::vector<SourceLine> accesses_of(const InstructionCounts& counts);

}  // namespace warptally::cupti
