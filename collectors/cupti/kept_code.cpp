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

void KeptCode::add(LoadedCode::LoadId id, std::string_view cubin,
                   std::span<const ScannedKernel> kernels) try {
  if (binary::Cubin(cubin).debug_line.empty() && !seems_users_own(cubin, kernels)) return;
  Copy copy{std::string(cubin), cubin.size()};
  for (const ScannedKernel& each : kernels) copy.kernels[hash_of(each.symbol)] = each.code;
  remove(id);
  const std::lock_guard lock(mutex_);
  if (size_ + copy.size > kMostBytes) return;
  size_ += copy.size;
  copies_[id] = std::move(copy);
} catch (const binary::DamagedCubin&) {  // NOLINT(bugprone-empty-catch): its kernels get no lines
}

void KeptCode::remove(LoadedCode::LoadId id) {
  const std::lock_guard lock(mutex_);
  if (const auto gone = copies_.extract(id)) size_ -= gone.mapped().size;
}

// A twin whose code is unknown must not get another's lines.
KeptCode::Copy* KeptCode::find(const Kernel& kernel) {
  const size_t symbol = hash_of(kernel.name.mangled);
  for (auto& [id, copy] : copies_) {
    const auto found = copy.kernels.find(symbol);
    if (found != copy.kernels.end() && found->second == kernel.code) return &copy;
  }
  return nullptr;
}

bool KeptCode::has(const Kernel& kernel) {
  const std::lock_guard lock(mutex_);
  return find(kernel) != nullptr;
}

std::shared_ptr<const SampledCode> KeptCode::of(const Kernel& kernel) {
  const std::lock_guard lock(mutex_);
  Copy* copy = find(kernel);
  if (copy != nullptr && !copy->read) copy->read = std::make_shared<SampledCode>(std::move(copy->bytes));
  return copy != nullptr ? copy->read : nullptr;
}

}  // namespace warptally::cupti
