#include "core/selection/sampler.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace warptally {
namespace {

// After N launches a stretch is N to this power long. So a run of any length has most picks near its end,
// where each stands for most, and 3,000 launches take about 40. Where samples disagree, they take up to 150.
constexpr double kGrowth = 0.7;
constexpr double kGrowthInDoubt = 0.5;
// Of the balance. A long row lasts until there are four times the launches, and later picks stand for more.
constexpr double kSpentInDoubt = 0.25;
// After these, every other new shape is left to be timed, in case none of them returns.
constexpr uint64_t kFirstShapes = 4;
// The shapes of a kernel that may be picked before the cost of any is known.
constexpr uint64_t kPicksOnTrust = 8;
// A framework reaches its kernels by hundreds of stacks, and starting the counters for the bounds takes 45
// ms.
constexpr uint64_t kFreeStacksForBounds = 32;
// Timing a launch by events costs about 10 us.
constexpr uint64_t kAlwaysTimed = 4;
constexpr double kAllTimedNs = 500'000;
constexpr double kLeastTimedShare = 1.0 / 64;

uint64_t fixed_weight(const SamplePolicy& policy, uint64_t launch) {
  if (policy.kind == SamplePolicy::Every) return (launch - 1) % policy.n == 0 ? policy.n : 0;
  return policy.kind == SamplePolicy::All || launch <= policy.n ? 1 : 0;
}

// Where launches are not timed, their size must do.
double launch_ns(const Series& series) {
  const double timed = series.behaviour.typical_ns();
  return timed != 0 ? std::fmax(timed, 2000) : 2000 + static_cast<double>(series.threads) / 200;
}

bool is_new_shape(const Series& series) { return series.family != nullptr && series.picker.picks == 0; }

// Of measuring a launch: 0 to find it out, and infinite while an earlier launch is finding it out.
double price_ns(const Series& series) {
  if (!is_new_shape(series))
    return series.cost_ns == 0 && series.awaits_cost ? INFINITY : series.cost_ns.load();
  const Family& family = *series.family;
  if (family.priced == nullptr)
    return family.of_new_shapes.picks >= kPicksOnTrust && family.last_picked->awaits_cost ? INFINITY : 0;
  const double larger = static_cast<double>(series.threads) / static_cast<double>(family.priced->threads);
  // Most of a small launch's cost is the same at any size.
  return family.priced->cost_ns * std::fmax(1, std::fmin(larger, launch_ns(series) / 2000 - 1));
}

}  // namespace

Choice Sampler::choose(const Subject& subject) {
  const auto& [kernel, shape, device, origin, stack] = subject;
  // By name and not by order, so that threads and filters do not change a kernel's picks.
  const auto seed = [&, &name = kernel.name.function] {
    return std::hash<std::string>()(name) + settings_.seed;
  };
  const Key key{stack != nullptr ? stack : &kernel, device, origin != Origin::Plain};
  const std::lock_guard lock(mutex_);
  auto known = kernels_.find(key);
  if (known == kernels_.end()) {
    known = kernels_.try_emplace(key, seed()).first;
    if (stack != nullptr && settings_.metrics.is_bounds() && !with_stack_.insert(&kernel).second)
      known->second.family.gets_free_pick = ++further_stacks_ <= kFreeStacksForBounds;
  }
  auto& [family, shapes, further_shapes] = known->second;
  const auto own = shapes.find(shape);
  Choice choice{.counted = true, .selected = true};
  choice.own_series = own != shapes.end() || (shapes_ < kMostShapes && shapes.size() < kMostShapesOfKernel);
  if (own != shapes.end() || (!choice.own_series && further_shapes)) {
    choice.series = choice.own_series ? &own->second : &*further_shapes;
  } else {
    choice.series = choice.own_series ? &shapes.try_emplace(shape, shape.hash(seed()), &family).first->second
                                      : &further_shapes.emplace(shape.hash(seed()), &family);
    shapes_ += choice.own_series ? 1 : 0;
    if (auto* count = place_count ? place_count(subject, choice.own_series) : nullptr)
      choice.series->count = count;
  }
  choice.series->threads = shape.threads();
  if (origin != Origin::NodeOfReplay) pick(choice);
  return choice;
}

Choice Sampler::choose_replay(std::shared_ptr<Series>& replays) {
  const std::lock_guard lock(mutex_);
  if (!replays) replays = std::make_shared<Series>(Shape().hash(settings_.seed + ++graphs_));
  Choice choice{.selected = true, .series = replays.get()};
  pick(choice);
  return choice;
}

void Sampler::pick(Choice& choice) {
  Series& series = *choice.series;
  Picker& picker = series.picker;
  series.recall_passes();
  ++picker.launches;
  if (settings_.metrics.empty()) return;
  if (picker.owes()) choice.weight = picker.take();
  if (settings_.sample.kind != SamplePolicy::Auto) {
    choice.weight.launches += fixed_weight(settings_.sample, picker.launches);
  } else if (choice.weight.launches == 0) {
    choice.weight = pick_on_budget(series);
  }
  choice.sampled = choice.weight.launches != 0;
  choice.is_first = choice.sampled && picker.picks++ == 0;
}

// Until a shape has had a pick, its launches are picked from among those of all its kernel's new shapes.
Weight Sampler::pick_on_budget(Series& series) {
  const bool is_new = is_new_shape(series);
  Picker& picker = is_new ? series.family->of_new_shapes : series.picker;
  if (is_new)
    picker.launches += series.picker.launches - std::exchange(series.offered, series.picker.launches);
  if (picker.picks == 0) ledger_.earned_ns();  // starts the clock
  const double stake = static_cast<double>(picker.launches) * launch_ns(series);
  stakes_ += stake - std::exchange(picker.stake, stake);
  if (picker.is_spent()) picker.plan(stretch_length(picker, series), is_in_doubt(series));
  const Weight weight = picker.take();
  if (weight.launches == 0) return {};
  const bool is_free = picker.picks == 0 && (series.family == nullptr || series.family->gets_free_pick);
  if (!is_free && (lease_.is_resting() || !ledger_.affords(price_ns(series)))) {
    picker.carry(weight.launches);
    return {};
  }
  series.is_free = is_free;
  if (!is_new) return weight;
  ++picker.picks;
  series.family->last_picked = &series;
  series.picker.cut();
  return weight;
}

// Samples arrive late, so heeding them would make the picks of an unlimited run depend on the clock.
bool Sampler::is_in_doubt(const Series& series) const {
  return ledger_.is_limited() && series.behaviour.samples_disagree();
}

// Pickers share the budget by their launches' time. Each gets the picks that its share pays for while it
// doubles its launches, which should earn as much again.
double Sampler::stretch_length(const Picker& picker, const Series& series) {
  if (picker.picks == 0) return 1;
  const auto launches = static_cast<double>(picker.launches);
  const bool wants_all_shapes = picker.picks < kFirstShapes || settings_.metrics.is_bounds();
  const double grown = std::fmax(std::pow(launches, is_in_doubt(series) ? kGrowthInDoubt : kGrowth), 2);
  const double wanted = !is_new_shape(series) ? grown : wants_all_shapes ? 1 : 2;
  const double price = price_ns(series);
  if (!ledger_.is_limited() || price == 0 || std::isinf(price)) return wanted;
  const double balance = std::fmax(ledger_.balance_ns(), 0);
  // While there is plenty, even a minor shape gets the two samples that tell most.
  if (series.picker.picks < 2 && balance - price > Ledger::kAllowanceNs / 4) return wanted;
  const double all_ns = (is_in_doubt(series) ? kSpentInDoubt : 1) * balance + ledger_.earned_ns();
  return std::fmax(wanted, launches * price * stakes_ / (picker.stake * all_ns));
}

void Sampler::charge(Series& series, double ns) {
  const std::lock_guard lock(mutex_);
  const double cost = std::fmax(ns - series.behaviour.typical_ns(), ns / 8);
  ledger_.book(series.is_free ? Ledger::kFirstLaunches : Ledger::kSamples, cost);
  // A first launch also pays for loading its code, so a lower cost is believed at once.
  series.cost_ns = series.cost_ns == 0 ? cost : std::fmin(cost, (cost + series.cost_ns) / 2);
  series.awaits_cost = false;
  if (series.family != nullptr) series.family->priced = &series;
}

// The share is set once, since the timed launches have no weights and must all have had one chance.
Sampler::Timed Sampler::times(Series& series) {
  const std::lock_guard lock(mutex_);
  if (++series.offered_for_timing <= kAlwaysTimed)
    return series.offered_for_timing == 1 ? Timed::First : Timed::Yes;
  if (series.timed_share == 0) series.timed_share = series.behaviour.typical_ns() / kAllTimedNs;
  return series.timing_chance.next() < std::fmax(series.timed_share, kLeastTimedShare) ? Timed::Yes
                                                                                       : Timed::No;
}

void Sampler::hand_out_passes(Series& series) {
  const std::lock_guard lock(mutex_);
  series.recall_passes();
  if (settings_.sample.kind != SamplePolicy::Auto) return;
  // A new shape asks again whenever it has grown by a sixteenth.
  const uint64_t passes = is_new_shape(series) ? series.picker.launches / 16 : series.picker.uneventful();
  series.picker.launches += passes;
  series.count->passes += passes;
}

void Sampler::retract(const Choice& choice) {
  if (!choice.selected) return;
  const std::lock_guard lock(mutex_);
  Picker& picker = choice.series->picker;
  choice.series->recall_passes();
  const bool comes_again =
      settings_.sample.kind != SamplePolicy::Auto && fixed_weight(settings_.sample, picker.launches) != 0;
  if (!comes_again) picker.owe(choice.weight.launches);
  --picker.launches;
}

Weight Sampler::skip(Choice& choice) {
  const std::lock_guard lock(mutex_);
  if (settings_.sample.kind == SamplePolicy::Auto)
    choice.series->picker.carry(std::exchange(choice.weight, {}).launches);
  return choice.weight;
}

void Sampler::postpone(const Choice& choice) {
  const std::lock_guard lock(mutex_);
  choice.series->recall_passes();
  choice.series->picker.owe(std::max<uint64_t>(choice.weight.launches, 1));
}

}  // namespace warptally
