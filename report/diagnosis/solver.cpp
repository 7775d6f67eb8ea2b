#include "report/diagnosis/solver.h"

#include <cmath>
#include <utility>

namespace warptally::report {
namespace {

// Below this pressure, the kernel mostly waits for something that no resource shows.
constexpr double kTellingPressure = 0.7;
// A general fault comes first only where it saves twice as much as a particular one, whose cure is more
// certain.
constexpr double kWeightOfGeneral = 0.5;
// The floor lies within about 30% of the best known versions of public kernels.
constexpr double kLeastRoomForGeneral = 1.3;

// The launch after some fixes. Loads and time are shares of its time before any.
struct State {
  Load load;
  double time = 1;
};

class Model {
 public:
  Model(const Observation& seen, const Floor& floor)
      : seen_(seen), needed_(floor.load), least_time_(floor.share_in_floats) {
    needed_[kFp64] = 0;
  }

  State start() const { return {seen_.load}; }

  // A kernel that keeps its busiest unit below kReachable has other faults too, and with less work is taken
  // to stay as far below.
  State after(const State& before, const Fault& fault) const {
    State next = before;
    for (size_t unit = 0; unit < kResources; ++unit) {
      if (seen_.load[unit] > 0) next.load[unit] *= fault.after[unit] / seen_.load[unit];
      next.load[unit] = std::max(next.load[unit], std::min(before.load[unit], needed_[unit]));
    }
    const double was = std::ranges::max(before.load), is = std::ranges::max(next.load);
    if (was > 0) {
      const double lighter = is / std::min(was, kReachable * before.time);
      next.time *= 1 - trust(before) * std::max(1 - lighter, 0.0);
    }
    next.time = std::min(next.time, std::max(next.time / fault.pace, is / kReachable));
    next.time = std::max(next.time, least_time_);
    return next;
  }

  bool is_worth_trying(const State& state, const Fault& fault) const {
    return !fault.is_general || state.time > kLeastRoomForGeneral * least_time_;
  }

 private:
  double trust(const State& state) const {
    const double pressure = pressure_of(state.load) / state.time;
    if (seen_.is_matrix_product() && pressure < 1) return 0;
    return std::pow(std::min(pressure / kTellingPressure, 1.0), 2);
  }

  const Observation& seen_;
  Load needed_;
  double least_time_;
};

std::vector<Fault> faults_in(const Observation& seen, const Floor& floor, const Author& author) {
  std::vector<Fault> faults;
  const auto add = [&](std::initializer_list<Rule*> rules) {
    for (Rule* rule : rules) {
      auto fault = rule(seen, floor);
      if (!fault || author.words(fault->cure).empty() || (author.is_sealed && rule == uncoalesced)) continue;
      faults.push_back(std::move(*fault));
    }
  };
  // With one of these, what warps do and wait for is not what they will in the user's next version.
  add({debug_build, device_printf, host_memory});
  const bool is_other_code = !faults.empty();
  add({uncoalesced, bank_conflicts, atomic_contention});
  if (is_other_code) return faults;
  add({local_memory, serial_section, divergence, double_precision, costly_arithmetic, too_few_warps,
       tail_wave, missing_reuse, barrier, narrow_access});
  return faults;
}

// Each next one is that which saves most, even if that is nothing until another fault has gone too.
std::vector<Fault> in_order(const Model& model, std::vector<Fault> open) {
  std::vector<Fault> ordered;
  for (State state = model.start(); !open.empty();) {
    const auto best = std::ranges::max_element(open, {}, [&](const Fault& fault) {
      return (state.time - model.after(state, fault).time) * (fault.is_general ? kWeightOfGeneral : 1);
    });
    if (model.is_worth_trying(state, *best)) {
      state = model.after(state, *best);
      ordered.push_back(std::move(*best));
    }
    open.erase(best);
  }
  return ordered;
}

double time_without(const Model& model, std::span<const Fault> faults, const Fault* left = nullptr) {
  State state = model.start();
  for (const Fault& fault : faults) state = &fault == left ? state : model.after(state, fault);
  return state.time;
}

// One matters if it saves enough in its turn, or lets the next one do so.
void drop_minor(const Model& model, std::vector<Fault>& faults) {
  for (size_t i = faults.size(); i-- != 0;) {
    const auto is_missed = [&](size_t count) {
      const auto first = std::span(faults).first(std::min(count, faults.size()));
      return time_without(model, first) < (1 - kLeastShare) * time_without(model, first, &faults[i]);
    };
    if (!is_missed(i + 1) && !is_missed(i + 2)) faults.erase(faults.begin() + static_cast<ptrdiff_t>(i));
  }
}

}  // namespace

std::vector<Fix> solve(const Observation& seen, const Floor& floor, const Author& author) {
  const Model model(seen, floor);
  std::vector<Fault> faults = in_order(model, faults_in(seen, floor, author));
  drop_minor(model, faults);
  std::vector<Fix> fixes;
  State state = model.start();
  for (Fault& fault : faults) {
    const double before = std::exchange(state, model.after(state, fault)).time;
    Fix& fix = fixes.emplace_back(Fix{std::move(fault), before - state.time});
    // Two that hide each other pay only together.
    if (Fix* last = fixes.size() > 1 ? &fix - 1 : nullptr;
        last != nullptr && last->share < std::min(kLeastShare, fix.share))
      last->share = fix.share = (last->share + fix.share) / 2;
  }
  return fixes;
}

}  // namespace warptally::report
