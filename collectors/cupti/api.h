#pragma once

#include <cupti.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <string>

#include "collectors/vendor_library.h"

#define WARPTALLY_CUPTI_FUNCTIONS(X)              \
  X(cuptiGetResultString)                         \
  X(cuptiUnsubscribe)                             \
  X(cuptiEnableCallback)                          \
  X(cuptiEnableDomain)                            \
  X(cuptiSubscribe)                               \
  X(cuptiGetStreamIdEx)                           \
  X(cuptiActivityEnable)                          \
  X(cuptiActivityDisable)                         \
  X(cuptiActivityRegisterCallbacks)               \
  X(cuptiActivityGetNextRecord)                   \
  X(cuptiActivityGetNumDroppedRecords)            \
  X(cuptiActivityFlushAll)                        \
  X(cuptiProfilerInitialize)                      \
  X(cuptiProfilerDeviceSupported)                 \
  X(cuptiProfilerGetCounterAvailability)          \
  X(cuptiDeviceGetChipName)                       \
  X(cuptiProfilerHostInitialize)                  \
  X(cuptiProfilerHostDeinitialize)                \
  X(cuptiProfilerHostGetSupportedChips)           \
  X(cuptiProfilerHostGetBaseMetrics)              \
  X(cuptiProfilerHostGetSubMetrics)               \
  X(cuptiProfilerHostGetMetricProperties)         \
  X(cuptiProfilerHostConfigAddMetrics)            \
  X(cuptiProfilerHostGetConfigImageSize)          \
  X(cuptiProfilerHostGetConfigImage)              \
  X(cuptiProfilerHostGetNumOfPasses)              \
  X(cuptiProfilerHostEvaluateToGpuValues)         \
  X(cuptiRangeProfilerEnable)                     \
  X(cuptiRangeProfilerDisable)                    \
  X(cuptiRangeProfilerSetConfig)                  \
  X(cuptiRangeProfilerStart)                      \
  X(cuptiRangeProfilerStop)                       \
  X(cuptiRangeProfilerDecodeData)                 \
  X(cuptiRangeProfilerGetCounterDataSize)         \
  X(cuptiRangeProfilerCounterDataImageInitialize) \
  X(cuptiRangeProfilerGetCounterDataInfo)

// Calls a function of the table and throws VendorError, naming it and its status, if it fails.
#define CUPTI_CHECKED(api, function, ...) (api).check((api).function(__VA_ARGS__), #function)

// One of CUPTI's parameter structs, zeroed but for its size.
#define CUPTI_PARAMS(type) \
  type { type##_STRUCT_SIZE }

namespace warptally::cupti {

// CUPTI's functions, from the one copy of the library that this process uses.
struct Api {
  // The copy that the program has loaded, else `preferred`, else the first that can be found. The first
  // success stands for the life of the process. Throws VendorError.
  static const Api& load(const std::string& preferred = {});

  // Before any profiler call: makes CUPTI find the PerfWorks of its own release. It takes 0.1 s and 100 MB,
  // which
  // timing alone can do without.
  void load_perfworks() const;

  void check(CUptiResult status, const char* call) const;

  VendorLibrary library;
  uint32_t version = 0;
#define X(name) decltype(::name)* name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  WARPTALLY_CUPTI_FUNCTIONS(X)
#undef X
};

}  // namespace warptally::cupti
