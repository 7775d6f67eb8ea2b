#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>

#include "core/records/tally.h"

namespace warptally::report {

// The cures for the access patterns of source lines.
struct Advice {
  std::string_view pattern, shown, cure;
  std::string_view op = {};          // for this one alone, if it names one
  double longest_stride = INFINITY;  // in bytes
};

// The first row that fits is the advice.
// clang-format off
inline constexpr Advice kAdvice[] = {
    // The compiler narrows `key[i] & 255` to a load of one byte, which moves the sectors of a coalesced one.
    {"strided", "stride", "Each thread uses part of one word, which costs no more than the whole word would. Only a narrower type would move less.", {}, 4},
    {"strided", "stride", "Each thread uses part of an element. If that is a field of a struct or every n-th number, keep those in an array of their own. If it is part of a wider number, only a narrower type would move less.", {}, 16},
    {"strided", "stride", "Let neighbouring threads touch neighbouring elements: swap the indices, use a struct of arrays, or go through a tile in shared memory."},
    {"misaligned", "misaligned", "Start each warp on a multiple of 32 bytes: pad the rows (cudaMallocPitch) or shift the offset."},
    {"scattered", "scattered", "Sort or group the indices, so that a warp's addresses lie close together, or fetch more bytes with each."},
    {"spread", "lanes far apart", "Let neighbouring threads touch neighbouring elements: swap the indices, use a struct of arrays, or go through a tile in shared memory. If the indices are data, sort them."},
    {"few_lanes", "few active lanes", "Spread the work over whole warps, or collect results in shared memory and move them together."},
    {"broadcast", "broadcast", "Many lanes write to one address, and only one value stays. Let one lane write it.", "store"},
    {"broadcast", "broadcast", "Many lanes update one address, one after another. Combine their values within the warp or block first.", "atomic"},
    {"broadcast", "broadcast", "Many lanes read one address, which costs little. If it is the same for all, pass the value as an argument."},
};
// clang-format on

// Null where the line wastes nothing.
inline const Advice* advice_for(const LineKey& key, const LineTally& line) {
  const auto* found = std::ranges::find_if(kAdvice, [&](const Advice& advice) {
    return advice.pattern == line.pattern && (advice.op.empty() || advice.op == key.op) &&
           std::abs(line.stride_bytes) <= advice.longest_stride;
  });
  return found == std::end(kAdvice) ? nullptr : found;
}

}  // namespace warptally::report
