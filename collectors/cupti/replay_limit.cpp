#include "collectors/cupti/replay_limit.h"

#include <fmt/format.h>

namespace warptally::cupti {

ReplayLimit::Sizes ReplayLimit::sizes() const {
  const auto [free, total] = driver_.memory();
  return {std::min<uint64_t>(total - free, allocated_),
          limit_.value_or(std::min<uint64_t>(free, kUsualBytes)), free};
}

bool ReplayLimit::fits_on_device() const {
  constexpr uint64_t kForProbes = 512 << 20;
  const auto [to_save, limit, free] = sizes();
  return to_save <= limit && to_save + kForProbes <= free;
}

Reason ReplayLimit::obstacle(size_t passes) try {
  const auto [to_save, limit, free] = sizes();
  const auto megabytes = [](uint64_t bytes) { return (bytes + 999'999) / 1'000'000; };
  if (to_save > limit) {
    if (!refused_.exchange(true)) {
      recorder_.notify(why::replay_too_large,
                       fmt::format("Kernel replay would save {} MB of device memory, and the limit is {} MB",
                                   megabytes(to_save), megabytes(limit)));
    }
    return why::replay_too_large;
  }
  if (!stated_.exchange(true)) {
    recorder_.notify(why::replay_cost,
                     fmt::format("These metrics take {} passes. Each measured launch runs that "
                                 "often, and saves and restores device memory: now up to {} MB",
                                 passes, megabytes(to_save)));
    recorder_.settle();
  }
  return why::none;
} catch (const VendorError& error) {
  return report_failure(recorder_, error);
}

}  // namespace warptally::cupti
