#include "core/records/caveats.h"

#include <algorithm>

namespace warptally {
namespace {

constexpr CaveatRow kCaveats[] = {
#define CAVEAT(name, meaning) {#name, meaning},
#include "core/records/caveats.inc"
#undef CAVEAT
};

}  // namespace

std::span<const CaveatRow> caveat_rows() { return kCaveats; }

Caveats caveat_named(std::string_view name) {
  const auto* found = std::ranges::find(kCaveats, name, &CaveatRow::name);
  return found == std::end(kCaveats) ? 0 : 1U << (found - kCaveats);
}

std::vector<std::string_view> names_of(Caveats caveats) {
  std::vector<std::string_view> names;
  for (const CaveatRow& row : kCaveats) {
    if ((caveats >> (&row - kCaveats) & 1) != 0) names.push_back(row.name);
  }
  return names;
}

Caveats caveats_of(Traits traits, EngineKind engine) {
  const auto if_has = [&](Traits all, Caveats caveat) { return (traits & all) == all ? caveat : 0; };
  const auto& facts = facts_of(engine);
  return if_has(kTmaLoads, caveat::tma_loads) | if_has(kTmaStores, caveat::tma_stores) |
         if_has(kTextureLoads, caveat::textures) | if_has(kSurfaceStores, caveat::surfaces) |
         if_has(kEarly, caveat::early_code) | if_has(kMayWait, caveat::polling) |
         if_has(kGridBarrier, caveat::polling) | if_has(kDebugBuild, caveat::debug_build) |
         if_has(kPrints, caveat::prints) |
         if_has(kGenericAccesses | kPrivateMemory, facts.reads_counters ? caveat::generic_pointers : 0) |
         if_has(kLaunchesKernels, facts.sees_children ? caveat::without_children : caveat::with_children);
}

Value qualified(std::string_view metric, Value value, Caveats caveats) {
  if (caveats == 0 || value.missing != why::no_accesses) return value;
  const bool loads = metric == "gld_efficiency";
  if (!loads && metric != "gst_efficiency") return value;
  if ((caveats & (loads ? caveat::tma_loads : caveat::tma_stores)) != 0) return {0, why::tma};
  if ((caveats & (loads ? caveat::textures : caveat::surfaces)) != 0) return {0, why::texture};
  if ((caveats & caveat::early_code) != 0) return {0, why::none_counted};
  return value;
}

bool means_no_efficiency(Reason reason) {
  return reason == why::no_accesses || reason == why::tma || reason == why::texture ||
         reason == why::none_counted;
}

}  // namespace warptally
