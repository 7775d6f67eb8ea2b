#pragma once

// The device memory that one launch counts into. Shared by the device patch and the host.

#include <cstdint>

#ifdef __CUDACC__
#define WARPTALLY_SHARED __host__ __device__ __forceinline__
#else
#define WARPTALLY_SHARED inline
#endif

namespace warptally::instrument {

using Count = unsigned long long;  // what atomicAdd takes

enum Op : uint32_t { kLoad, kStore, kAsyncCopy, kAtomic, kOps };
enum Pattern : uint32_t { kStrided, kMisaligned, kScattered, kFewLanes, kBroadcast, kPatterns };

inline constexpr uint32_t kSectorBytes = 32;
inline constexpr uint32_t kWidths = 5;  // 1 to 16 bytes

// A large grid spreads its totals over several stripes, so that its atomics do not queue on one address.
struct alignas(32) Stripe {
  Count bytes[kOps];
  Count sectors[kOps];
  Count threads[2][kWidths];  // loads and stores, by width
};

// One instruction's counts, in a hash table that follows the stripes.
struct alignas(32) Site {
  Count pc;  // 0 while the entry is free
  Count bytes;
  Count sectors;
  Count requests;
  Count wasted[kPatterns];
  int64_t stride;
  uint32_t op;
};

// A slot's address and shape travel in the one word that the Sanitizer API hands to the patch, so the patch
// reads no memory to find its counters. Addresses take at most 57 bits, and slots are aligned to 32 bytes.
struct Slot {
  uint64_t word;

  static constexpr uint64_t kAddress = ((uint64_t{1} << 57) - 1) & ~uint64_t{31};

  static WARPTALLY_SHARED Slot shaped(uint32_t stripe_bits, uint32_t site_bits, bool widths) {
    return {uint64_t{site_bits} << 57 | (widths ? 8U : 0U) | stripe_bits};
  }
  WARPTALLY_SHARED Slot at(uint64_t address) const { return {(word & ~kAddress) | address}; }

  WARPTALLY_SHARED uint64_t address() const { return word & kAddress; }
  WARPTALLY_SHARED uint32_t stripes() const { return 1U << (word & 7); }
  WARPTALLY_SHARED bool widths() const { return (word & 8) != 0; }
  WARPTALLY_SHARED uint32_t sites() const { return (1U << (word >> 57)) & ~1U; }
  WARPTALLY_SHARED uint64_t sites_offset() const { return stripes() * sizeof(Stripe); }
  WARPTALLY_SHARED uint64_t size() const { return sites_offset() + sites() * sizeof(Site); }
};

}  // namespace warptally::instrument
