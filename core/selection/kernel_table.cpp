#include "core/selection/kernel_table.h"

#include "core/selection/libraries.h"

namespace warptally {

Kernel& KernelTable::find(std::string_view symbol, Code code) {
  const std::lock_guard lock(mutex_);
  if (const auto found = by_symbol_.find(symbol); found != by_symbol_.end()) {
    const auto& twins = found->second;
    if (twins.size() == 1 && twins[0]->code == 0) twins[0]->code = code;
    for (Kernel* twin : twins) {
      if (twin->code == code || (twins.size() == 1 && code == 0)) return *twin;
    }
  }
  auto name = KernelName::from_symbol(symbol);
  Kernel& kernel = kernels_.emplace_back();
  kernel.name = std::move(name);
  const auto is_in = [&](const auto& patterns) {
    return any_matches(patterns, kernel.name, settings_.name_base);
  };
  kernel.selected = (settings_.kernels.empty() || is_in(settings_.kernels)) && !is_in(settings_.excluded);
  kernel.never_waits = is_in(settings_.never_waits);
  kernel.library = library_of(symbol);
  kernel.code = code;
  auto& twins = by_symbol_[kernel.name.mangled];
  kernel.name.twin = twins.size();
  twins.push_back(&kernel);
  return kernel;
}

std::vector<const KernelName*> KernelTable::names() {
  const std::lock_guard lock(mutex_);
  std::vector<const KernelName*> names;
  for (const Kernel& kernel : kernels_) names.push_back(&kernel.name);
  return names;
}

}  // namespace warptally
