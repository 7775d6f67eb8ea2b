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
  class Copy {
   public:
    Copy(std::string_view cubin, bool with_lines)
        : has_lines(with_lines), bytes_(cubin), size_(cubin.size()) {}

    // The first call takes long.
    const SampledCode& read();

    const bool has_lines;

   private:
    friend KeptCode;

    std::string bytes_;  // until they are read
    const size_t size_;
    std::map<size_t, Code> kernels_;  // by the symbol's hash
    std::mutex reading_;
    std::optional<SampledCode> read_;
  };

  // Lazy loading shows a module again as it gains functions.
  void add(LoadedCode::LoadId id, std::string_view cubin, std::span<const ScannedKernel> kernels);
  void remove(LoadedCode::LoadId id);
  // Null where its code was not kept.
  std::shared_ptr<Copy> of(const Kernel& kernel);

 private:
  std::mutex mutex_;
  std::map<LoadedCode::LoadId, std::shared_ptr<Copy>> copies_;
  size_t size_ = 0;
};

}  // namespace warptally::cupti
