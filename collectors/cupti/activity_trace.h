#pragma once

#include <atomic>
#include <functional>
#include <string_view>

#include "collectors/cupti/api.h"
#include "collectors/cupti/raw_clock.h"
#include "collectors/launch/gate.h"
#include "core/records/recorder.h"

namespace warptally::cupti {

// One kernel's run, as the GPU reported it. Its times are by CUPTI's clock, as those of PM samples are.
struct KernelRun {
  uint32_t correlation = 0;  // of the call that launched it
  uint32_t stream = 0;
  uint64_t start_ns = 0;
  std::optional<uint64_t> duration_ns;
  Resources resources{};
  Shape shape;
  const char* symbol = nullptr;  // valid only while the run is being handed over
  bool is_node = false;          // of a graph
  uint64_t to_epoch_ns = 0;      // added to its times, gives those since the epoch
  uint64_t overlap_ns = 0;       // with the kernel before it in its stream
  uint64_t idle_since_ns = 0;    // when all kernels before it had ended
};

// CUPTI's activity tracing of kernels and copies. A process has at most one that is started.
class ActivityTrace {
 public:
  using Sink = std::function<void(std::span<const KernelRun>)>;

  struct Wanted {
    bool kernels, copies;
  };

  // Copies go straight to the recorder. `sink` runs on any thread, and must make no CUDA call.
  ActivityTrace(const Api& api, Recorder& recorder, Sink sink, std::function<Wanted()> wanted)
      : api_(api), recorder_(recorder), sink_(std::move(sink)), wanted_(std::move(wanted)) {}

  // These throw VendorError. start() gives false if code from before it will stay hidden.
  bool start(bool is_late);
  void end();
  // After end(): whether it may be destroyed.
  static bool withdraw();
  // Kernels must not be traced while they are counted, or the counters silently read 0.
  void make_way(bool needed) { follow(needed); }
  // The same for a longer while, within which make_way() may come and go. PC sampling that is enabled keeps
  // tracing from being turned on.
  void hold(bool held) {
    is_held_ = held;
    follow();
  }
  // Asks what is wanted under a lock, so that of two threads' changes the later stands.
  void follow(std::optional<bool> make_way = {});
  // CUPTI crashes where kernel tracing is turned on during a memset call. So it must see both sides of these.
  static std::span<const uint32_t> memset_calls();
  void on_memset(const CUpti_CallbackData& call);
  // With `forced`, also the buffers that hold a kernel still running. No launch call should be under way.
  void flush(bool forced);
  // Whether records come faster than CUPTI's thread hands them over. It would buffer them without limit.
  static bool is_behind();

 private:
  static void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* size, size_t* most_records);
  static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                                   size_t filled);
  void read(uint8_t* buffer, size_t filled);
  void trace(std::initializer_list<CUpti_ActivityKind> kinds, bool& is_on, bool on);
  std::unique_lock<std::mutex> lock();
  void flush_locked(bool forced);

  const Api& api_;
  Recorder& recorder_;
  Sink sink_;
  std::function<Wanted()> wanted_;
  RawClock clock_;
  std::atomic<bool> started_ = false, is_held_ = false;
  // CUPTI before 13.0 Update 1 can deadlock as it turns kernel tracing off, and its notes do not say against
  // what. So no launch, kernel or flush of ours runs beside that.
  std::mutex changing_;
  LaunchGate memsets_;
  bool making_way_ = false;
  bool traces_kernels_ = false;
  bool traces_copies_ = false;
};

}  // namespace warptally::cupti
