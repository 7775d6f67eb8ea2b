#include "collectors/driver/gpu_sharing.h"

#include "collectors/driver/machine.h"
#include "core/support/clock.h"

namespace warptally {

constexpr uint64_t kTimeForEachLook = 50;  // in lengths of the look

void GpuSharing::look() {
  const uint64_t began_ns = steady_ns();
  if (const auto use = gpu_use()) caveat_ = use->processes > use->gpus ? caveat_named("shared_gpu") : 0;
  due_ns_ = began_ns + kTimeForEachLook * (steady_ns() - began_ns);
}

void GpuSharing::look_if_due() {
  uint64_t due_ns = due_ns_;
  if (steady_ns() >= due_ns && due_ns_.compare_exchange_strong(due_ns, UINT64_MAX)) look();
}

}  // namespace warptally
