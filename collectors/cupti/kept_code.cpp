#include "collectors/cupti/kept_code.h"

#include "collectors/cubin/byte_reader.h"
#include "core/selection/libraries.h"

namespace warptally::cupti {
namespace {

constexpr size_t kMostBytes = 512 << 20, kLargestWithoutLines = 2 << 20;

size_t hash_of(std::string_view symbol) { return std::hash<std::string_view>()(symbol); }

bool seems_users_own(std::string_view cubin, std::span<const ScannedKernel> kernels) {
  return cubin.size() <= kLargestWithoutLines && std::ranges::all_of(kernels, [](const ScannedKernel& each) {
           const Maker maker = maker_of(each.symbol);
           return maker.name.empty() || maker.is_headers;
         });
}

}  // namespace

const SampledCode& KeptCode::Copy::read() {
  const std::lock_guard lock(reading_);
  return read_ ? *read_ : read_.emplace(std::move(bytes_));
}

void KeptCode::add(LoadedCode::LoadId id, std::string_view cubin,
                   std::span<const ScannedKernel> kernels) try {
  const bool has_lines = !binary::Cubin(cubin).debug_line.empty();
  if (!has_lines && !seems_users_own(cubin, kernels)) return;
  auto copy = std::make_shared<Copy>(cubin, has_lines);
  for (const ScannedKernel& each : kernels) {
    if (has_lines || maker_of(each.symbol).name.empty()) copy->kernels_[hash_of(each.symbol)] = each.code;
  }
  remove(id);
  const std::lock_guard lock(mutex_);
  if (size_ + cubin.size() > kMostBytes) return;
  size_ += cubin.size();
  copies_[id] = std::move(copy);
} catch (const binary::DamagedCubin&) {  // NOLINT(bugprone-empty-catch): its kernels get no lines
}

void KeptCode::remove(LoadedCode::LoadId id) {
  const std::lock_guard lock(mutex_);
  if (const auto gone = copies_.extract(id)) size_ -= gone.mapped()->size_;
}

// A twin whose code is unknown must not get another's lines. The node of an earlier graph is known only by
// its name, which will do where that has one code.
std::shared_ptr<KeptCode::Copy> KeptCode::of(const Kernel& kernel) {
  const size_t symbol = hash_of(kernel.name.mangled);
  const bool by_name = kernel.code == 0 && kernel.name.twin == 0;
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Copy> only;
  for (const auto& [id, copy] : copies_) {
    const auto found = copy->kernels_.find(symbol);
    if (found == copy->kernels_.end()) continue;
    if (found->second == kernel.code) return copy;
    if (only && only->kernels_.at(symbol) != found->second) return nullptr;
    if (by_name) only = copy;
  }
  return only;
}

}  // namespace warptally::cupti
