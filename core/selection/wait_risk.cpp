#include "core/selection/wait_risk.h"

namespace warptally {

Reason wait_risk(Traits traits, Library library, bool never_waits, bool is_cooperative) {
  if (never_waits || library == Library::SelfContained) return why::none;
  if (library == Library::Communication) return why::communication;
  if ((traits & kUnread) != 0) return why::unread_code;
  // Only a cooperative launch has all its blocks resident.
  const Traits waits = is_cooperative ? kMayWait : kMayWait | kGridBarrier;
  return (traits & waits) != 0 ? why::may_wait : why::none;
}

}  // namespace warptally
