#pragma once

#include <cstdint>

namespace warptally {

// How long the launches of one series took between timing windows. Each gap gets the mean of the windows on
// either side of it. A window's times come well after its launches, so a launch is known by its place in the
// series, and never by when we hear of it.
class GapTimes {
 public:
  // A timed launch, with the number of launches before it.
  void add(uint32_t window, uint64_t place, double ns) {
    if (window < window_) return;
    if (window != window_) {
      if (timed_ != 0) {
        const double gap = launches_after_window(place);
        earlier_ns_ += (gap_before_ + gap) / 2 * window_ns();
        gaps_ += gap_before_ = gap;
      }
      window_ = window;
      timed_ = 0;
      sum_ns_ = 0;
    }
    ++timed_;
    sum_ns_ += ns;
    window_end_ = place + 1;
  }

  // For a launch in any gap, once the series has had so many. 0 while none was timed.
  double mean_ns(uint64_t launches) const {
    if (timed_ == 0) return 0;
    const double last_gap = launches_after_window(launches);
    if (gaps_ + last_gap == 0) return window_ns();
    return (earlier_ns_ + (gap_before_ / 2 + last_gap) * window_ns()) / (gaps_ + last_gap);
  }

 private:
  double window_ns() const { return sum_ns_ / static_cast<double>(timed_); }
  double launches_after_window(uint64_t place) const {
    return place > window_end_ ? static_cast<double>(place - window_end_) : 0;
  }

  // Of the latest window.
  uint32_t window_ = 0;
  uint64_t timed_ = 0, window_end_ = 0;
  double sum_ns_ = 0, gap_before_ = 0;
  // All gaps before it, and the part of their time that earlier windows have given.
  double gaps_ = 0, earlier_ns_ = 0;
};

}  // namespace warptally
