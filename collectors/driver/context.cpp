#include "collectors/driver/context.h"

#include <algorithm>

#include "core/selection/wait_risk.h"
#include "core/support/clock.h"

namespace warptally {
namespace {

using namespace std::chrono_literals;
using Kind = Marks::Kind;

constexpr std::chrono::nanoseconds kForPeer = 250ms;
// The driver's thread needs 0.1 ms to wake and run a host function. One that takes far longer may be waiting.
constexpr uint64_t kLongestHostFunctionNs = 2'000'000;
constexpr int kMostImpatience = 10;

}  // namespace

void Context::mark(const std::function<void()>& put) try {
  if (!has_ended_) put();
} catch (const VendorError& error) {
  may_wait_for_peer_ = true;
  report_failure(recorder_, error);
}

void Context::note_work(CUstream stream) {
  if (may_hide_capture_) mark([&] { marks_.put_behind(stream, Kind::Work); });
}

void Context::note_risk(CUstream stream, Reason risk) {
  if (may_wait_for_host(risk)) {
    mark([&] { marks_.put_behind(stream, Kind::Waiter); });
  } else if (risk != why::none) {
    may_wait_for_peer_ = true;
  }
}

void Context::note_host_function(CUstream stream, bool is_queued) {
  mark([&] {
    is_queued ? marks_.put_behind(stream, Kind::HostFunction) : marks_.put_before_host_function(stream);
  });
}

Reason Context::drain(std::chrono::nanoseconds limit, Scope scope) {
  if (may_wait_for_peer_) limit = std::min(limit, kForPeer);
  const int impatience = impatience_;
  const uint64_t began_ns = steady_ns();
  limit /= 1 << impatience;
  const Reason obstacle = wait(limit, scope, true);
  const bool was_in_vain = limit != 0ns && std::chrono::nanoseconds(steady_ns() - began_ns) >= limit;
  if (obstacle == why::none) impatience_ = std::max(impatience - 1, 0);
  if (obstacle != why::none && was_in_vain) impatience_ = std::min(impatience + 3, kMostImpatience);
  return obstacle;
}

Reason Context::await(std::chrono::nanoseconds limit) { return wait(limit, Scope::Seen, false); }

Reason Context::record_whole(CUevent event) {
  // A capture shows itself here only if its stream is one that waits for the default stream.
  CUstreamCaptureStatus ignored{};
  if (may_hide_capture_ &&
      driver_.cuStreamIsCapturing(CU_STREAM_LEGACY, &ignored) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
    return why::capturing;
  const CUresult status = driver_.cuCtxRecordEvent(handle, event);
  if (status == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) {
    recorder_.notify(why::capture_broken,
                     "Counting a launch has invalidated a stream capture of the program's");
    return why::capturing;
  }
  driver_.check(status, "cuCtxRecordEvent");
  return why::none;
}

Reason Context::wait(std::chrono::nanoseconds limit, Scope scope, bool spares_waiters) try {
  if (has_ended_) return why::unfinished;
  const InContext current(driver_, handle);
  if (spares_waiters && marks_.is_pending(Kind::Waiter)) return why::gpu_busy;
  const auto whole = scope == Scope::Whole || !may_hide_capture_ ? marks_.borrow() : Marks::Loan();
  if (const Reason obstacle = whole ? record_whole(whole.get()) : why::none) return obstacle;
  bool is_idle = false;
  uint64_t unhindered_ns = steady_ns();
  poll_until(limit, [&] {
    is_idle = whole ? driver_.is_done(driver_.cuEventQuery(whole.get()), "cuEventQuery")
                    : !marks_.is_pending(Kind::Work);
    if (is_idle || !spares_waiters) return is_idle;
    if (!marks_.is_pending(Kind::HostFunction)) unhindered_ns = steady_ns();
    return steady_ns() - unhindered_ns > kLongestHostFunctionNs;
  });
  if (!is_idle) return why::gpu_busy;
  may_wait_for_peer_ = false;
  // Not before: behind earlier work that never ends, our marks are the only way to wait.
  if (whole) may_hide_capture_ = false;
  return why::none;
} catch (const VendorError& error) {
  return report_failure(recorder_, error);
}

bool Context::has_waiter() try {
  if (has_ended_ || marks_.empty()) return false;
  const InContext current(driver_, handle);
  return marks_.is_pending(Kind::Waiter);
} catch (const VendorError& error) {
  report_failure(recorder_, error);
  return true;
}

void Context::release() {
  if (!has_ended_.exchange(true)) marks_.destroy_events();
}

}  // namespace warptally
