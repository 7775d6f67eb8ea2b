#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "collectors/driver/context.h"
#include "collectors/driver/loaded_code.h"
#include "core/selection/selector.h"

namespace warptally {

// What a launch's function handle stands for in one context.
struct Function {
  Context* context = nullptr;
  Kernel* kernel = nullptr;
  CUmodule module = nullptr;
  CUfunction loaded = nullptr;
  bool is_new = false;  // this look-up was its first
};

// Turns the driver's handles into our objects, asking the driver once for each. Any thread may call it.
// Its lock is never held over a driver call, since the driver calls back here with its own locks held.
class Registry {
 public:
  // Sees each new function. Unless `is_read`, it gets its module to module_loaded(), and gives false if it
  // cannot.
  using CodeReader = std::function<bool(const Function& function, std::string_view symbol, const Shape& shape,
                                        bool is_read)>;

  // `read_earlier_code` is given where there may be code and work that it was never told of.
  Registry(const Driver& driver, Selector& selector, Recorder& recorder, CodeReader read_earlier_code)
      : driver_(driver),
        selector_(selector),
        recorder_(recorder),
        read_earlier_code_(std::move(read_earlier_code)) {}

  // `handle` must be the current context. Throws VendorError.
  Context& context(CUcontext handle);
  std::vector<Context*> contexts();
  // `handle` is a CUfunction or a CUkernel. No kernel where the driver knows neither. Throws VendorError.
  Function function(CUcontext current, CUfunction handle, const Shape& shape);

  // With what the scans of its code have shown.
  Kernel& kernel(std::string_view symbol, CUcontext context, CUmodule module);
  // For a run that is known by its symbol alone, as a graph's node is in the trace. Of twins it is the one
  // that has entered a graph. Where several have, their runs share a kernel of unknown code.
  Kernel& kernel(std::string_view symbol);
  void note_in_graph(Kernel& kernel);

  // Of a module that is shown with each launch: whether it has not been shown at this size before.
  bool is_news(LoadedCode::LoadId id, size_t bytes);
  void module_loaded(LoadedCode::LoadId id, std::span<const ScannedKernel> kernels);
  // The driver gives the handles of what it unloads to other functions.
  void module_unloading(LoadedCode::LoadId id);
  // Changes with each unloading.
  uint64_t generation() const { return generation_; }
  // Null for a context that we never met.
  Context* context_ending(CUcontext handle);

 private:
  struct KeyHash {
    size_t operator()(const std::pair<CUcontext, CUfunction>& key) const {
      return std::hash<void*>{}(key.second);
    }
  };

  bool ensure_read(const Function& function, std::string_view symbol, const Shape& shape);
  // These two need the lock.
  Kernel& with_traits(Kernel& kernel);
  void forget_handles();

  const Driver& driver_;
  Selector& selector_;
  Recorder& recorder_;
  const CodeReader read_earlier_code_;
  std::atomic<uint64_t> generation_ = 0;
  std::mutex mutex_;
  std::deque<Context> all_contexts_;
  std::map<CUcontext, Context*> contexts_;
  LoadedCode loaded_;
  std::map<LoadedCode::LoadId, size_t> shown_bytes_;
  std::unordered_map<std::string_view, Kernel*> in_graphs_;  // by symbol; null for several
  std::set<CUmodule> read_modules_;
  std::set<const Kernel*> unread_;  // though another kernel of the same name may have been read
  std::unordered_map<std::pair<CUcontext, CUfunction>, Function, KeyHash> functions_;
};

}  // namespace warptally
