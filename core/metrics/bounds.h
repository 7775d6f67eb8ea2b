#pragma once

// Where a bound begins. The library chooses what to study by these, and the report judges by them.
namespace warptally {

// A unit this busy limits the kernel.
inline constexpr double kLimiting = 0.55;
// A launch this short is mostly its own start and end.
inline constexpr double kShortLaunchNs = 5000;

}  // namespace warptally
