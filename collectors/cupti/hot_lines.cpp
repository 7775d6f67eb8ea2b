#include "collectors/cupti/hot_lines.h"

namespace warptally::cupti {

void HotLines::add(PcSamples&& all, uint32_t power, const Kernel* kernel) {
  for (auto& [function, samples] : all) {
    const Kernel& owner = kernel != nullptr ? *kernel : registry_.kernel(function);
    auto code = owner.selected ? code_.of(owner) : nullptr;
    const std::lock_guard lock(mutex_);
    if (code) unread_.push_back({&owner, std::move(code), function, std::move(samples), power});
  }
}

void HotLines::record() {
  std::unique_lock lock(mutex_);
  const auto all = std::exchange(unread_, {});
  lock.unlock();
  for (const auto& [kernel, code, function, samples, power] : all) {
    for (HotLineRecord& line : code->read().by_line(function, samples)) {
      line.mangled = kernel->name.mangled;
      line.twin = kernel->name.twin;
      line.interval = uint64_t{1} << power;
      recorder_.submit(std::move(line));
    }
  }
}

}  // namespace warptally::cupti
