#pragma once

#include <unordered_map>

#include "collectors/driver/calls.h"
#include "core/selection/series.h"

namespace warptally {

// A quiet launch is neither measured nor timed, and is like one that was recorded before. So it only adds to
// its series' count. This is one thread's memory of which series its calls belong to.
class QuietLaunches {
 public:
  // `generation` changes whenever a handle may have come to stand for something else.
  Series* find(uint64_t generation, CUcontext context, const CallArguments& arguments) {
    if (std::exchange(generation_, generation) != generation) series_.clear();
    const auto found = series_.find({context, arguments.function, arguments.shape});
    return found != series_.end() ? found->second : nullptr;
  }
  // For the call that find() was last asked about.
  void remember(CUcontext context, const CallArguments& arguments, Series& series) {
    if (series_.size() == kMostKept) series_.clear();
    series_[{context, arguments.function, arguments.shape}] = &series;
  }

 private:
  static constexpr size_t kMostKept = 16384;

  struct Key {
    CUcontext context;
    CUfunction function;
    Shape shape;
    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    size_t operator()(const Key& key) const noexcept {
      return key.shape.hash(reinterpret_cast<size_t>(key.function));
    }
  };

  uint64_t generation_ = 0;
  std::unordered_map<Key, Series*, KeyHash> series_;
};

}  // namespace warptally
