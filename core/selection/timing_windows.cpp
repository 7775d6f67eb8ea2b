#include "core/selection/timing_windows.h"

#include <cmath>

namespace warptally {
namespace {

constexpr double kSwitchingNs = 240e3;  // on and off
constexpr double kLaunchesNs = TimingWindows::kLaunches * TimingWindows::kLaunchNs;
// Graphs come in series, and their nodes should have run before tracing goes off.
constexpr uint64_t kAfterGraphNs = 1'000'000'000;
// Or a server that idled all night would have every launch timed for its first busy minutes.
constexpr double kMostSavedNs = 50e6;
constexpr double kLongestGapNs = 1e18;

}  // namespace

void TimingWindows::note(Need need, uint64_t now) {
  if (need == Need::Nodes) held_until_.store(now + kAfterGraphNs, std::memory_order_relaxed);
  if (need >= Need::Time && left_.load(std::memory_order_relaxed) < 2) left_ = 2;
}

TimingWindows::Turn TimingWindows::next(Need need, uint64_t now) {
  if (current() == 0) {
    const auto& due = need == Need::NewShape ? opens_early_at_ : opens_at_;
    return need >= Need::Time || now >= due.load(std::memory_order_relaxed) ? Turn::Open : Turn::None;
  }
  note(need, now);
  return left_.fetch_sub(1, std::memory_order_relaxed) <= 0 && need < Need::Time && is_over(now) ? Turn::Close
                                                                                                 : Turn::None;
}

void TimingWindows::earn(uint64_t now) {
  if (now <= earned_until_) return;
  balance_ns_ = std::fmin(balance_ns_ + share_ * static_cast<double>(now - earned_until_), kMostSavedNs);
  earned_until_ = now;
}

bool TimingWindows::is_over(uint64_t now) {
  const std::lock_guard lock(mutex_);
  if (left_ > 0) return false;
  earn(now);
  const bool is_paid = balance_ns_ >= kLaunchesNs;
  if (!is_paid && now >= held_until_) return true;
  if (is_paid) balance_ns_ -= kLaunchesNs, spend_(kLaunchesNs);
  left_ = kLaunches;
  return false;
}

bool TimingWindows::open(Need need, uint64_t now) {
  const std::lock_guard lock(mutex_);
  const bool is_closed = current_ == 0;
  if (is_closed) {
    // A window out of turn comes on top. Paying for it would crowd out those that fall by chance.
    is_extra_ = need >= Need::Time && now < opens_at_;
    if (!is_extra_) {
      came_early_ = now < opens_at_;
      balance_ns_ -= kLaunchesNs + kSwitchingNs;
      spend_(kLaunchesNs + kSwitchingNs);
    }
    left_ = kLaunches - 1;
    current_ = ++windows_;
  }
  note(need, now);
  return is_closed;
}

bool TimingWindows::close(uint64_t now) {
  const std::lock_guard lock(mutex_);
  if (current_ == 0 || left_ > 0 || now < held_until_) return false;
  current_ = 0;
  if (is_extra_ && now < opens_at_) return true;
  // The gaps differ by chance, so that no rhythm of the program keeps a kernel out of the windows.
  const double wanted_ns = (kLaunchesNs + kSwitchingNs) * (0.5 + chance_.random() / 2);
  const auto when_saved = [&](double ns) {
    return now + static_cast<uint64_t>(std::fmin(std::fmax(ns - balance_ns_, 0) / share_, kLongestGapNs));
  };
  opens_at_ = when_saved(wanted_ns);
  opens_early_at_ = came_early_ ? opens_at_.load() : when_saved(0);
  return true;
}

}  // namespace warptally
