#include "collectors/driver/registry.h"

namespace warptally {
namespace {

struct Scan {
  Traits traits = 0;
  uint32_t accesses = 0;
};

// They outlive a collection, as the code does.
struct Scans {
  std::mutex mutex;
  std::unordered_map<size_t, Scan> found;  // by the symbol's hash, as most never run
};

Scans& scans() {
  static auto* const all = new Scans;
  return *all;
}

std::optional<Scan> scan_of(std::string_view symbol) {
  const std::lock_guard lock(scans().mutex);
  const auto found = scans().found.find(std::hash<std::string_view>()(symbol));
  return found != scans().found.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace

Context& Registry::context(CUcontext handle) {
  std::unique_lock lock(mutex_);
  if (const auto found = contexts_.find(handle); found != contexts_.end()) return *found->second;
  lock.unlock();
  CUdevice device = 0;
  DRIVER_CHECKED(driver_, cuCtxGetDevice, &device);
  lock.lock();
  Context*& known = contexts_[handle];
  if (known != nullptr) return *known;
  known = &all_contexts_.emplace_back(driver_, recorder_, handle, all_contexts_.size() + 1, device,
                                      read_earlier_code_ != nullptr);
  return *known;
}

std::vector<Context*> Registry::contexts() {
  const std::lock_guard lock(mutex_);
  std::vector<Context*> live;
  live.reserve(contexts_.size());
  for (const auto& [handle, context] : contexts_) live.push_back(context);
  return live;
}

Function Registry::function(CUcontext current, CUfunction handle, const Shape& shape) {
  std::unique_lock lock(mutex_);
  if (const auto found = functions_.find({current, handle}); found != functions_.end()) return found->second;
  lock.unlock();

  // The runtime passes a CUkernel. Asking for its function loads its module, as the launch was about to.
  Function function{&context(current)};
  CUfunction loaded = handle;
  if (const CUresult as_function = driver_.cuFuncGetModule(&function.module, loaded);
      as_function != CUDA_SUCCESS) {
    const CUresult as_kernel = driver_.cuKernelGetFunction(&loaded, reinterpret_cast<CUkernel>(handle));
    if (as_kernel == CUDA_ERROR_INVALID_HANDLE) {
      if (as_function == CUDA_ERROR_INVALID_HANDLE) return function;  // the driver will refuse the launch
      driver_.check(as_function, "cuFuncGetModule");
    }
    driver_.check(as_kernel, "cuKernelGetFunction");
    DRIVER_CHECKED(driver_, cuFuncGetModule, &function.module, loaded);
  }
  const char* symbol = nullptr;
  DRIVER_CHECKED(driver_, cuFuncGetName, &symbol, loaded);
  function.loaded = loaded;
  const bool is_read = !read_earlier_code_ || ensure_read(function, symbol, shape);

  lock.lock();
  function.kernel =
      &selector_.kernels.find(symbol, is_read ? loaded_.code_of(current, function.module, symbol) : 0);
  if (!is_read) unread_.insert(function.kernel);
  with_traits(*function.kernel);
  functions_[{current, handle}] = function;
  function.is_new = true;
  return function;
}

bool Registry::ensure_read(const Function& function, std::string_view symbol, const Shape& shape) {
  std::unique_lock lock(mutex_);
  const bool was_read = read_modules_.contains(function.module) && scan_of(symbol);
  lock.unlock();
  const bool is_read = read_earlier_code_(function, symbol, shape, was_read) || was_read;
  lock.lock();
  if (is_read) read_modules_.insert(function.module);
  return is_read;
}

Kernel& Registry::kernel(std::string_view symbol, CUcontext context, CUmodule module) {
  const std::lock_guard lock(mutex_);
  return with_traits(selector_.kernels.find(symbol, loaded_.code_of(context, module, symbol)));
}

Kernel& Registry::kernel(std::string_view symbol) {
  const std::lock_guard lock(mutex_);
  const auto node = in_graphs_.find(symbol);
  return with_traits(node != in_graphs_.end() && node->second != nullptr ? *node->second
                                                                         : selector_.kernels.find(symbol));
}

void Registry::note_in_graph(Kernel& kernel) {
  const std::lock_guard lock(mutex_);
  Kernel*& only = in_graphs_.try_emplace(kernel.name.mangled, &kernel).first->second;
  if (only != &kernel) only = nullptr;
}

// Twins share them, so that taking one for another cannot hang the program.
Kernel& Registry::with_traits(Kernel& kernel) {
  if (const auto scan = scan_of(kernel.name.mangled)) {
    kernel.traits = scan->traits | (unread_.contains(&kernel) ? kUnread : 0);
    kernel.accesses = scan->accesses;
  } else if (read_earlier_code_) {
    kernel.traits =
        kUnread | kEarly | kAwaitsPredecessor;  // only such a kernel overlaps another of its stream
  }
  return kernel;
}

bool Registry::is_news(LoadedCode::LoadId id, size_t bytes) {
  const std::lock_guard lock(mutex_);
  return std::exchange(shown_bytes_[id], bytes) != bytes;
}

void Registry::module_loaded(LoadedCode::LoadId id, std::span<const ScannedKernel> kernels) {
  const std::lock_guard lock(mutex_), of_scans(scans().mutex);
  loaded_.add(id, kernels);
  for (const ScannedKernel& each : kernels) {
    auto& [traits, accesses] = scans().found[std::hash<std::string_view>()(each.symbol)];
    traits |= each.traits;
    accesses = std::max({accesses, each.accesses, 1U});
  }
}

void Registry::module_unloading(LoadedCode::LoadId id) {
  const std::lock_guard lock(mutex_);
  loaded_.remove(id);
  forget_handles();
}

void Registry::forget_handles() {
  if (!functions_.empty()) functions_ = {};
  read_modules_.clear();
  shown_bytes_.clear();
  ++generation_;
}

Context* Registry::context_ending(CUcontext handle) {
  const std::lock_guard lock(mutex_);
  loaded_.remove_all(handle);
  forget_handles();
  const auto ended = contexts_.extract(handle);
  return ended ? ended.mapped() : nullptr;
}

}  // namespace warptally
