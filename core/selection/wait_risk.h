#pragma once

#include "core/selection/kernel.h"
#include "core/support/reasons.h"

namespace warptally {

// Why a launch may be waiting for later work: `communication`, `unread_code` or `may_wait`. Only with `none`
// may it go to a probe that cannot be given up, which would then hang the program.
Reason wait_risk(Traits traits, Library library, bool never_waits, bool is_cooperative);

inline Reason wait_risk(const Kernel& kernel, bool is_cooperative) {
  return wait_risk(kernel.traits, kernel.library, kernel.never_waits, is_cooperative);
}

// Whether such work may be waiting for this very process, so that we must not hold the process up behind it.
inline bool may_wait_for_host(Reason risk) { return risk == why::may_wait || risk == why::unread_code; }

}  // namespace warptally
