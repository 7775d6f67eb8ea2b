#pragma once

#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "collectors/context.h"
#include "collectors/instrument/slot_reader.h"

namespace warptally::instrument {

// A launch that was given a slot, or the directory of the graph nodes that follow it.
struct Slotted {
  Launch launch;
  Slot slot{};
  std::shared_ptr<const CodeMap> code;  // with --lines
};

// The slots of one context. They are cut from pages in device memory, and a page is zeroed and used again
// only when all its launches have been read, so two launches never share counts and a kernel that runs for
// ever holds up one page alone. Its memory, events and stream go when the context does.
class Ring {
 public:
  static constexpr size_t kPageBytes = 256 << 10;
  static constexpr size_t kPages = 32;

  // The context must be drained and not capturing. Throws VendorError.
  Ring(const Driver& driver, Recorder& recorder, Context& context, SlotReader reader);

  const SlotReader& reader() const { return reader_; }

  // Reads back what is finished, and waits a while, if no page is free.
  void make_room();
  // A zeroed slot of this shape, or none. It makes no CUDA call, so it may run inside the driver's launch.
  std::optional<Slot> take(Slot shape);
  // The launches are in the stream now. They are read once it has run them.
  void commit(std::span<Slotted> launches, CUstream stream);
  // The launch did not happen.
  void cancel(Slot slot);
  // A kernel may count into another's slot, so no result from now on can be trusted. It makes no CUDA call.
  void spoil() { spoilt_ = true; }
  // Why nothing more can be read, if so.
  const char* failure();

  // Hands the finished launches to the recorder. False if others remain.
  bool collect();
  // Hands over the rest as unfinished, and makes no CUDA call ever again.
  void abandon();
  // While a context may be ending, nothing reads.
  void hold();
  void release() { --held_; }

 private:
  struct Page {
    size_t used = 0;
    size_t unread = 0;
  };
  // The launches of one call, and the event that follows them in the stream.
  struct Flight {
    CUevent event;
    Slotted first;
    std::vector<Slotted> more;
  };
  // One thread's calls on one stream finish in order.
  using Lane = std::tuple<uint64_t, CUstream, pthread_t>;

  size_t page_of(Slot slot) const { return (slot.address() - base_) / kPageBytes; }
  void take_finished(std::vector<Slotted>& finished);
  void read(std::span<Slotted> on_one_page);
  void recycle();
  void await_copies();
  void hand_over(std::span<Slotted> launches, const char* unmeasured);
  void give_up(const char* reason);

  const Driver& driver_;
  Recorder& recorder_;
  Context& context_;
  const SlotReader reader_;
  CUdeviceptr base_ = 0;
  CUstream copies_ = nullptr;
  std::byte* mirror_ = nullptr;  // pinned: one page to read into, and one of zeros

  std::timed_mutex reading_;     // taken first; guards the copies, the next flag, and removal from `flights_`
  bool replay_is_void_ = false;  // by the directory last read
  std::atomic<int> held_ = 0;
  std::mutex mutex_;  // never held over a CUDA call; guards the rest
  std::array<Page, kPages> pages_;
  std::vector<size_t> free_pages_;
  size_t current_ = 0;
  std::map<Lane, std::deque<Flight>> flights_;
  std::vector<CUevent> free_events_;
  const char* dead_ = nullptr;
  std::atomic<bool> spoilt_ = false;
  std::atomic<bool> in_flight_ = false;
  std::atomic<bool> short_of_room_ = false;
  std::atomic<bool> waited_in_vain_ = false;
};

}  // namespace warptally::instrument
