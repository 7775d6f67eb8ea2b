#pragma once

#include <string_view>
#include <vector>

namespace warptally {

// The kernels of a cubin that poll global memory: a short loop that stores nothing, around a load that sees
// other kernels' writes (volatile, acquire or atomic). Such a kernel may be waiting for another.
// None where the bytes are no cubin that we can read.
std::vector<std::string_view> polling_kernels(std::string_view cubin);

}  // namespace warptally
