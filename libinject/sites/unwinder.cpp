#include "libinject/sites/unwinder.h"

#include <unwind.h>

#include <algorithm>

#include "core/support/threads.h"

namespace warptally {
namespace {

constexpr size_t kDeepest = 128;
constexpr size_t kMostKept = 4096;

// Where on the stack a call's return address lay.
struct Return {
  uintptr_t place, address;

  [[gnu::no_sanitize_address]] bool is_there() const {
    return *reinterpret_cast<const volatile uintptr_t*>(place) ==
           address;  // NOLINT(performance-no-int-to-ptr)
  }
};

struct Walk {
  Addresses calls;
  std::vector<Return> returns;
  bool can_be_checked = true;  // not through a signal's frame, or where return addresses lie elsewhere
};

// By the depth of the stack, the hint, and where the walk stopped.
using Walks = std::multimap<std::tuple<uintptr_t, const void*, uintptr_t>, Walk>;

Walk walk_from(uintptr_t depth, const LoadedFile& last) {
  struct State {
    uintptr_t depth;
    const LoadedFile& last;
    Walk walk;
  } state{depth, last, {}};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* data) {
        auto& [lowest, stop, walk] = *static_cast<State*>(data);
        const Return next{_Unwind_GetCFA(frame) - sizeof(uintptr_t), _Unwind_GetIP(frame)};
        if (next.address == 0) return _URC_END_OF_STACK;
        if (next.place < lowest) return _URC_NO_REASON;  // the walk's own calls
        int is_interrupted = 0;
        _Unwind_GetIPInfo(frame, &is_interrupted);
        walk.can_be_checked = walk.can_be_checked && is_interrupted == 0 && next.is_there();
        walk.returns.push_back(next);
        if (stop.holds(next.address) || walk.calls.size() == kDeepest) return _URC_END_OF_STACK;
        walk.calls.push_back(next.address - 1);  // inside the call, and so on its line
        return _URC_NO_REASON;
      },
      &state);
  return std::move(state.walk);
}

}  // namespace

// A walk takes tens of microseconds under PyTorch. It need not be made again while each of its return
// addresses is in its place. They are checked from the innermost, so each vouches for the next one's memory.
[[gnu::noinline]] Addresses unwind(const void* hint, const LoadedFile& last) {
  const auto depth = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  auto& walks = per_thread<Walks>();
  const std::tuple key{depth, hint, last.begin};
  for (auto [known, end] = walks.equal_range(key); known != end; ++known) {
    if (std::ranges::all_of(known->second.returns, &Return::is_there)) return known->second.calls;
  }
  Walk walk = walk_from(depth, last);
  if (walks.size() == kMostKept) walks.clear();
  if (walk.can_be_checked && !walk.returns.empty()) walks.emplace(key, walk);
  return std::move(walk.calls);
}

}  // namespace warptally
