#pragma once

#include <deque>
#include <unordered_map>

#include "core/records/events.h"
#include "core/records/gap_times.h"
#include "core/records/kernel_tally.h"
#include "core/records/overlaps.h"
#include "core/records/source_lines.h"

namespace warptally {

// A process's running totals. Their size follows the program's variety, not its length.
class Totals {
 public:
  void add(const DeviceRecord& device);
  // `record` is that of `launch`.
  void add(const Launch& launch, const LaunchRecord& record);
  // Adds the launches that ran on a pass, and estimates the time of all between windows anew.
  void follow_gaps();
  // Launches for which there was no room in the recorder's queue.
  void add_dropped(const Kernel* kernel, const std::optional<SeriesKey>& key, uint64_t launches);
  // The trace has lost runs, which may have been of any graph's nodes.
  void note_lost_runs();
  void add(const TransferRecord& transfer) {
    add_call(copies_, transfer.name, transfer.duration_ns, transfer.bytes);
  }
  void add(const CallRecord& call) { add_call(calls_, call.name, call.duration_ns, 0); }

  size_t kernels() const { return kernels_.size(); }
  // Its names end in a zero byte, and last as long as the collection.
  KernelRecord kernel(size_t index);
  // Shows those that changed since the last time.
  void visit_changed(RecordVisitor& visitor, const std::vector<std::shared_ptr<Range>>& ranges,
                     SourceLines& sources);

  // Why launches from the device are not all counted, once a kernel that makes them has gone uncounted.
  Reason children_unknown = why::none;

 private:
  struct OfKernel {
    const Kernel* kernel = nullptr;
    KernelTally tally;
    uint64_t device_launches = 0;
    bool changed = false;
    bool is_in_graph = false;
  };
  template <class Record>
  struct Running {
    Record record;
    bool changed = false;
  };
  // A series' launches between timing windows.
  struct Gaps {
    OfKernel* kernel;
    Tally* tally;
    Running<SiteRecord>* site;  // or null
    GapTimes times = {};
    uint64_t launches = 0, quiet = 0;  // the second are among the first
    Timing booked = {};
  };
  // A device's latest launches, whose overlaps are still to be booked.
  struct Runs {
    std::vector<RunSpan> spans;
    std::vector<std::pair<OfKernel*, Tally*>> owners;
  };
  using Calls = std::map<std::string_view, Running<CallTotals>>;

  static void add_call(Calls& calls, std::string_view name, const Value& duration_ns, uint64_t bytes);
  OfKernel& change(const Kernel* kernel);
  void add_children(const Launch& launch);
  void add_run(const Launch& launch, const LaunchRecord& record, OfKernel& kernel, Tally& tally);
  static void book_overlaps(Runs& runs);

  MetricBook book_;
  bool has_bounds_ = false;
  std::deque<OfKernel> kernels_;
  std::unordered_map<const Kernel*, OfKernel*> by_kernel_;
  std::unordered_map<const Range*, Running<RangeRecord>> ranges_;
  std::map<uint64_t, std::pair<const Stack*, Running<SiteRecord>>> sites_;
  std::unordered_map<const Series*, Gaps> gaps_;
  std::map<uint64_t, Runs> runs_;
  Calls copies_, calls_;
};

}  // namespace warptally
