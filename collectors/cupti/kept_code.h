#pragma once

#include <memory>
#include <mutex>

#include "collectors/cubin/sampled_code.h"
#include "collectors/driver/loaded_code.h"

namespace warptally::cupti {

// Copies of the loaded cubins that have line information, or seem to be the user's own. Any thread may call
// it.
class KeptCode {
 public:
  // Lazy loading shows a module again as it gains functions.
  void add(LoadedCode::LoadId id, std::string_view cubin, std::span<const ScannedKernel> kernels);
  void remove(LoadedCode::LoadId id);
  // Null where its code was not kept.
  std::shared_ptr<const SampledCode> of(const Kernel& kernel);
  bool has(const Kernel& kernel);

 private:
  struct Copy {
    std::string bytes;  // until they are read
    size_t size = 0;
    std::map<size_t, Code> kernels = {};  // by the symbol's hash
    std::shared_ptr<const SampledCode> read = {};
  };

  Copy* find(const Kernel& kernel);

  std::mutex mutex_;
  std::map<LoadedCode::LoadId, Copy> copies_;
  size_t size_ = 0;
};

}  // namespace warptally::cupti
