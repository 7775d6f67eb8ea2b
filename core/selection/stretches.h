#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace warptally {

// Cuts a series into consecutive stretches, and picks one launch of each at random. So every launch has a
// known chance, and a pick stands for its stretch. Launches count from 1.
class Stretches {
 public:
  explicit Stretches(uint64_t seed) : state_(seed) {}

  // Whether this launch lies past all that was planned.
  bool is_spent(uint64_t launch) const { return launch > last_; }
  // Plans stretches of about `length` launches from this one on. One that is longer than the series so far
  // is cut to that, and has its pick only by a chance in proportion.
  void plan(uint64_t launch, double length);
  // How many launches after this one are neither picked nor past the plan.
  uint64_t uneventful_after(uint64_t launch) const {
    return std::max(pick_ > launch ? std::min(pick_ - 1, last_) : last_, launch) - launch;
  }
  // Drops what was planned after this launch.
  void cut(uint64_t launch) { last_ = launch, pick_ = 0; }

  // The launches that this one stands for, or 0 if it is not picked.
  uint64_t take(uint64_t launch);
  // These launches have no pick of their own, so the next one stands for them too.
  void pass_on(uint64_t launches) { passed_on_ += launches; }
  // The same for very many, which the next six picks share.
  void spread_on(uint64_t launches);
  // The part of those in the last weight that take() gave.
  uint64_t take_share() { return std::exchange(share_, 0); }
  // The weight of a launch that is picked out of turn.
  uint64_t take_anyway();

  // From 0 up to, but without, 1.
  double random();

 private:
  uint64_t state_;
  uint64_t pick_ = 0;
  uint64_t length_ = 0;
  uint64_t last_ = 0;
  uint64_t passed_on_ = 0;
  uint64_t spread_ = 0;
  uint64_t sharers_ = 0;
  uint64_t share_ = 0;
};

}  // namespace warptally
