#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "tests/fake/gpu/calls.h"

namespace fake {

// The live objects of one kind. A handle is a number that faults when it is dereferenced, and the handles of
// two kinds never meet. The driver's handles are addresses that come back after a free, so with `kReuses` a
// new object takes the lowest handle that is free.
template <class Object, uintptr_t kKind, bool kReuses>
class Handles {
 public:
  using Handle = decltype(Object::handle);

  std::shared_ptr<Object> create() {
    if (kReuses) next_ = 0;
    while (objects_.contains(handle_at(next_))) ++next_;
    auto object = std::make_shared<Object>();
    object->handle = handle_at(next_++);
    return objects_[object->handle] = object;
  }

  std::shared_ptr<Object> find(const void* handle) const {
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  std::shared_ptr<Object> at(const void* handle, int refusal) const {
    auto object = find(handle);
    if (!kReuses && !object && reinterpret_cast<uintptr_t>(handle) >> kKindShift == kKind) {
      die("a handle was used after its object or its context was destroyed");
    }
    require(object != nullptr, refusal);
    return object;
  }

  void erase(Handle handle) { objects_.erase(handle); }

  template <class Predicate>
  void erase_if(Predicate matches) {
    std::erase_if(objects_, [&](const auto& entry) { return matches(*entry.second); });
  }

  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  static constexpr int kKindShift = 48;
  static Handle handle_at(uintptr_t index) {
    return reinterpret_cast<Handle>(kKind << kKindShift | index << 4);
  }

  std::map<const void*, std::shared_ptr<Object>> objects_;
  uintptr_t next_ = 0;
};

}  // namespace fake
