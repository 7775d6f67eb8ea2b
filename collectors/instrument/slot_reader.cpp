#include "collectors/instrument/slot_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "core/records/line_merge.h"

namespace warptally::instrument {
namespace {

constexpr const char* kCounterPrefixes[kOps] = {"gld", "gst", "async", "atomic"};
constexpr const char* kOpNames[] = {"load",        "store",        "async_copy",    "atomic",
                                    "shared_load", "shared_store", "shared_atomic", "local_load",
                                    "local_store", "child"};
constexpr const char* kPatternNames[kPatterns] = {"strided", "misaligned", "scattered", "few_lanes",
                                                  "broadcast"};

// In the order of a stripe's counts.
std::vector<std::string> counter_names() {
  std::vector<std::string> names;
  for (const char* suffix : {"requested_bytes", "sectors"}) {
    for (const char* prefix : kCounterPrefixes) names.push_back(fmt::format("{}_{}", prefix, suffix));
  }
  for (const Op op : {kLoad, kStore}) {
    for (uint32_t width = 0; width < kWidths; ++width) {
      names.push_back(fmt::format("{}_inst_{}bit", kCounterPrefixes[op], 8 << width));
    }
  }
  return names;
}

std::span<const Stripe> stripes_of(Slot slot, const std::byte* bytes) {
  return {reinterpret_cast<const Stripe*>(bytes), slot.stripes()};
}

// Those that are in use, summed over the copies of the table.
std::map<Count, Site> sites_of(Slot slot, const std::byte* bytes) {
  std::map<Count, Site> sums;
  const auto* first = reinterpret_cast<const Site*>(bytes + slot.sites_offset());
  for (const Site& site : std::span(first, size_t{slot.tables()} * slot.sites())) {
    if (site.key == 0) continue;
    Site& sum = sums[site.key];
    sum.key = site.key;
    std::ranges::transform(sum.counts, site.counts, sum.counts, std::plus());
    std::ranges::transform(sum.wasted, site.wasted, sum.wasted, std::plus());
    if (site.stride != 0) sum.stride = site.stride;
  }
  return sums;
}

Count count_at(const Stripe& stripe, size_t place) {
  if (place < kOps) return stripe.bytes[place];
  if (place < 2 * kOps) return stripe.sectors[place - kOps];
  place -= 2 * kOps;
  return stripe.threads[place / kWidths][place % kWidths];
}

// A line that holds this one instruction.
SourceLine describe(const Site& site, const CodeMap& code) {
  SourceLine line{
      .function = "(unknown)", .offset = site.pc(), .op = kOpNames[site.op() % std::size(kOpNames)]};
  for (const auto& function : code.functions) {
    if (site.pc() - function.pc >= function.size) continue;
    line.function = function.symbol;
    line.offset = site.pc() - function.pc;
    if (const auto source = code.lines ? code.lines->find(function.symbol, line.offset) : std::nullopt) {
      line.file = source->file;
      line.line = source->line;
    }
    break;
  }
  const Count* worst = std::ranges::max_element(site.wasted);
  line.pattern = *worst == 0 ? "coalesced" : kPatternNames[worst - site.wasted];
  if (*worst != 0 && worst - site.wasted == kStrided) line.stride_bytes = static_cast<double>(site.stride);
  line.counters.assign(std::begin(site.counts), std::end(site.counts));
  return line;
}

}  // namespace

SlotReader::SlotReader(const std::vector<std::string>& inputs, KernelOf kernel_of)
    : kernel_of_(std::move(kernel_of)) {
  const auto names = counter_names();
  for (const auto& input : inputs) {
    const size_t place = std::ranges::find(names, input) - names.begin();
    if (place == names.size())
      throw std::invalid_argument("the instrumenting engine does not count " + input);
    places_.push_back(place);
    needs_widths_ |= place >= 2 * kOps;
  }
}

std::vector<double> SlotReader::inputs(Slot slot, const std::byte* bytes) const {
  std::vector<double> values(places_.size());
  for (const Stripe& stripe : stripes_of(slot, bytes)) {
    for (size_t i = 0; i < places_.size(); ++i)
      values[i] += static_cast<double>(count_at(stripe, places_[i]));
  }
  return values;
}

std::vector<ChildGrids> SlotReader::children(Slot slot, const std::byte* bytes, const CodeMap& code) const {
  std::vector<ChildGrids> found;
  for (const auto& [key, site] : sites_of(slot, bytes)) {
    if (site.op() == kChildGrid)
      found.push_back({kernel_of_(describe(site, code).function), site.counts[kRequests]});
  }
  return found;
}

std::vector<SourceLine> SlotReader::lines(Slot slot, const std::byte* bytes, const CodeMap& code) {
  std::vector<SourceLine> instructions;
  for (const auto& [key, site] : sites_of(slot, bytes)) {
    if (site.op() != kChildGrid) instructions.push_back(describe(site, code));
  }
  return by_source_line(std::move(instructions));
}

bool SlotReader::lines_are_whole(Slot slot, const std::byte* bytes) {
  Count unplaced = 0;
  for (const Stripe& stripe : stripes_of(slot, bytes)) {
    unplaced = std::accumulate(std::begin(stripe.sectors), std::end(stripe.sectors), unplaced);
  }
  const auto sites = sites_of(slot, bytes);
  for (const auto& [key, site] : sites) unplaced -= site.counts[kSectors];
  return unplaced == 0 && sites.size() < slot.sites();  // shared and local accesses have no total to compare
}

}  // namespace warptally::instrument
