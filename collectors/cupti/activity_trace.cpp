#include "collectors/cupti/activity_trace.h"

#include <cstdlib>

#include "collectors/launch/barrier.h"
#include "collectors/launch/callback_target.h"

namespace warptally::cupti {
namespace {

constexpr size_t kBufferBytes = 256 << 10;
constexpr int kMostLent = 8;

// CUPTI's buffer callbacks carry no pointer of ours.
CallbackTarget<ActivityTrace> the_trace;
std::atomic<int> lent = 0;

// Each later version of these records only adds fields at the end, so one layout reads CUDA 12.6 to 13.
using KernelRecord = CUpti_ActivityKernel9;
using CopyRecord = CUpti_ActivityMemcpy5;
#if CUDA_VERSION >= 13000
static_assert(offsetof(KernelRecord, name) == offsetof(CUpti_ActivityKernel10, name) &&
              offsetof(CopyRecord, streamId) == offsetof(CUpti_ActivityMemcpy6, streamId));
#endif

template <class Record>
std::optional<uint64_t> duration_of(const Record& record) {
  if (record.start == 0 || record.end <= record.start) return std::nullopt;
  return record.end - record.start;
}

KernelRun run_of(const KernelRecord& record, RawClock& clock) {
  const auto whole = [](int32_t value) { return static_cast<uint32_t>(value); };
  return {record.correlationId,
          record.streamId,
          record.start,
          duration_of(record),
          {record.registersPerThread, whole(record.staticSharedMemory), whole(record.dynamicSharedMemory)},
          {{whole(record.gridX), whole(record.gridY), whole(record.gridZ)},
           {whole(record.blockX), whole(record.blockY), whole(record.blockZ)}},
          record.name,
          record.graphId != 0,
          clock.to_epoch_ns(record.start)};
}

const char* copy_name(uint8_t kind) {
  constexpr const char* kNames[] = {// by CUpti_ActivityMemcpyKind
                                    "[CUDA memcpy]",      "[CUDA memcpy HtoD]", "[CUDA memcpy DtoH]",
                                    "[CUDA memcpy HtoA]", "[CUDA memcpy AtoH]", "[CUDA memcpy AtoA]",
                                    "[CUDA memcpy AtoD]", "[CUDA memcpy DtoA]", "[CUDA memcpy DtoD]",
                                    "[CUDA memcpy HtoH]", "[CUDA memcpy PtoP]"};
  return kNames[kind < std::size(kNames) ? kind : 0];
}

template <class Record>
Transfer transfer_of(const CUpti_Activity* activity, RawClock& clock) {
  const auto& record = *reinterpret_cast<const Record*>(activity);
  const auto ns = duration_of(record);
  Transfer transfer{{"[CUDA memset]", record.deviceId, record.contextId, record.streamId, record.bytes,
                     record.start + clock.to_epoch_ns(record.start),
                     ns ? Value{static_cast<double>(*ns)} : unknown(why::not_timed)},
                    record.correlationId};
  if constexpr (requires { record.copyKind; }) {
    transfer.record.name = copy_name(record.copyKind);
    transfer.is_within_device = record.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
    transfer.is_from_pageable = record.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    transfer.is_to_pageable = record.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  }
  return transfer;
}

}  // namespace

bool ActivityTrace::start(bool is_late) {
  the_trace.set(this);
  CUPTI_CHECKED(api_, cuptiActivityRegisterCallbacks, lend_buffer, take_buffer);
  // Only once this kind has been on does a graph's upload show its code. A plain launch always does.
  const bool shows_code = is_late && api_.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_FUNCTION) == CUPTI_SUCCESS;
  if (shows_code) CUPTI_CHECKED(api_, cuptiActivityDisable, CUPTI_ACTIVITY_KIND_FUNCTION);
  started_ = true;
  follow();
  return shows_code || !is_late;
}

std::unique_lock<std::mutex> ActivityTrace::lock() {
  auto held = lock_within(changing_, std::chrono::seconds(15));
  if (!held) throw VendorError("CUPTI did not end a flush in time");
  return held;
}

void ActivityTrace::end() {
  if (!started_.exchange(false)) return;
  follow();
  const auto held = lock();
  flush_locked(true);
}

bool ActivityTrace::withdraw() { return the_trace.withdraw(); }

void ActivityTrace::trace(std::initializer_list<CUpti_ActivityKind> kinds, bool& is_on, bool on) {
  if (std::exchange(is_on, on) == on) return;
  auto exclusive = memsets_.lock();
  exclusive.close();
  for (const auto kind : kinds) {
    on ? CUPTI_CHECKED(api_, cuptiActivityEnable, kind) : CUPTI_CHECKED(api_, cuptiActivityDisable, kind);
  }
}

std::span<const uint32_t> ActivityTrace::memset_calls() {
#define ID(name) CUPTI_DRIVER_TRACE_CBID_cuMemset##name
#define FORMS(width) ID(width##_v2), ID(width##_v2_ptds), ID(width##Async), ID(width##Async_ptsz)
  static constexpr uint32_t kCalls[] = {FORMS(D8),   FORMS(D16),   FORMS(D32),
                                        FORMS(D2D8), FORMS(D2D16), FORMS(D2D32)};
#undef FORMS
#undef ID
  return kCalls;
}

// A collection that begins late can be told only of a call's return.
void ActivityTrace::on_memset(const CUpti_CallbackData& call) {
  thread_local std::optional<uint32_t> entered;
  if (call.callbackSite == CUPTI_API_ENTER) {
    memsets_.enter();
    entered = call.correlationId;
  } else if (std::exchange(entered, std::nullopt) == call.correlationId) {
    memsets_.leave();
  }
}

void ActivityTrace::follow(std::optional<bool> make_way) {
  const auto held = lock();
  making_way_ = make_way.value_or(making_way_);
  const Wanted wanted = started_ ? wanted_() : Wanted{};
  trace({CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}, traces_kernels_,
        wanted.kernels && !making_way_ && !is_held_);
  trace({CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET}, traces_copies_,
        wanted.copies);
}

void ActivityTrace::flush(bool forced) {
  const auto held = lock();
  if (started_) flush_locked(forced);
}

bool ActivityTrace::is_behind() { return lent > kMostLent; }

void ActivityTrace::flush_locked(bool forced) {
  CUPTI_CHECKED(api_, cuptiActivityFlushAll, forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  size_t dropped = 0;
  CUPTI_CHECKED(api_, cuptiActivityGetNumDroppedRecords, nullptr, 0, &dropped);
  recorder_.count_dropped(dropped);
}

void ActivityTrace::lend_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer =
      static_cast<uint8_t*>(std::malloc(kBufferBytes));  // given none, CUPTI drops records and counts them
  *size = *buffer != nullptr ? kBufferBytes : 0;
  *most_records = 0;
  if (*buffer != nullptr) ++lent;
}

void ActivityTrace::take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                                size_t filled) {
  the_trace.visit(
      [&](ActivityTrace& trace) { barrier(&trace.recorder_, [&] { trace.read(buffer, filled); }); });
  std::free(buffer);
  --lent;
}

void ActivityTrace::read(uint8_t* buffer, size_t filled) {
  std::vector<KernelRun> runs;
  CUpti_Activity* record = nullptr;
  CUptiResult status = CUPTI_ERROR_MAX_LIMIT_REACHED;
  while (filled != 0 &&
         (status = api_.cuptiActivityGetNextRecord(buffer, filled, &record)) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      runs.push_back(run_of(*reinterpret_cast<const KernelRecord*>(record), clock_));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      recorder_.submit(transfer_of<CopyRecord>(record, clock_));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
      recorder_.submit(transfer_of<CUpti_ActivityMemcpyPtoP4>(record, clock_));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      recorder_.submit(transfer_of<CUpti_ActivityMemset4>(record, clock_));
    }
  }
  sink_(runs);
  // A forced flush can bring a record that is not yet written, and nothing tells what lies behind it.
  if (status == CUPTI_ERROR_INVALID_KIND) return recorder_.count_dropped(1);
  if (status != CUPTI_ERROR_MAX_LIMIT_REACHED) api_.check(status, "cuptiActivityGetNextRecord");
}

}  // namespace warptally::cupti
