#pragma once

#include <bit>
#include <cstdint>

#include "core/settings.h"

namespace warptally {

// Whether the policy measures launch number `count`, from 1, of one kernel and shape.
// `auto` takes 1, 3, 6, 12, 24...: one in each doubling, and the second launch is left to be timed.
inline bool is_sampled(const SamplePolicy& policy, uint64_t count) {
  switch (policy.kind) {
    case SamplePolicy::All:
      return true;
    case SamplePolicy::First:
      return count <= policy.n;
    case SamplePolicy::Every:
      return (count - 1) % policy.n == 0;
    case SamplePolicy::Auto:
      break;
  }
  return count == 1 || (count % 3 == 0 && std::has_single_bit(count / 3));
}

}  // namespace warptally
