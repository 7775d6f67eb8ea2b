#include "collectors/instrument/patching.h"

#include <algorithm>

namespace warptally::instrument {
namespace {

bool any_to_change(Patching::ModuleSpan modules, bool patched) {
  return std::ranges::any_of(modules, [&](const auto& module) {
    return module->patched != patched && module->frozen == nullptr && module->loaded;
  });
}

}  // namespace

const char* Patching::enter(Context* context, ModuleSpan to_patch, ModuleSpan to_unpatch) {
  const auto is_ready = [&] { return !any_to_change(to_patch, true) && !any_to_change(to_unpatch, false); };
  if (gate_.try_enter()) {
    if (is_ready()) return nullptr;
    gate_.leave();
  }
  const auto lock = gate_.lock();
  const char* obstacle = lock ? nullptr : "gpu_busy";
  if (lock && !is_ready()) {
    obstacle = change(*context, to_patch, to_unpatch);
    gate_.open();
  }
  gate_.enter_anyway();
  return obstacle;
}

const char* Patching::change(Context& context, ModuleSpan to_patch, ModuleSpan to_unpatch) try {
  if (capturing_) return "capturing";
  if (!gate_.close()) return "gpu_busy";
  if (const char* obstacle = context.drain()) return obstacle;
  if (const char* failure = prepare(context)) {
    for (const auto& module : to_patch) module->frozen = failure;
    return failure;
  }
  for (const auto& module : to_patch) modules_.set_patched(*module, true);
  for (const auto& module : to_unpatch) modules_.set_patched(*module, false);
  return nullptr;
} catch (const VendorError& error) {
  return report_failure(recorder_, error);
}

const char* Patching::prepare(Context& context) {
  std::unique_lock lock(mutex_);
  if (const auto known = contexts_.find(&context); known != contexts_.end()) return known->second.failure;
  lock.unlock();
  if (spoilt_) return "collection_failed";
  Prepared prepared;
  try {
    modules_.load_patch(context.handle);
    prepared.ring = std::make_shared<Ring>(driver_, recorder_, context, make_reader_());
  } catch (const VendorError& error) {
    prepared.failure = report_failure(recorder_, error);
  }
  lock.lock();
  return (contexts_[&context] = prepared).failure;
}

std::shared_ptr<Ring> Patching::ring(const Context& context) {
  const std::lock_guard lock(mutex_);
  const auto known = contexts_.find(&context);
  return known != contexts_.end() ? known->second.ring : nullptr;
}

std::vector<std::shared_ptr<Ring>> Patching::rings() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Ring>> all;
  for (const auto& [context, prepared] : contexts_) {
    if (prepared.ring) all.push_back(prepared.ring);
  }
  return all;
}

void Patching::spoil() {
  spoilt_ = true;
  for (const auto& each : rings()) each->spoil();
}

void Patching::context_ending(const Context& context) {
  if (const auto ending = ring(context)) ending->abandon();
  const std::lock_guard lock(mutex_);
  contexts_.erase(&context);
}

}  // namespace warptally::instrument
