#include "collectors/instrument/ring.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include "core/clock.h"

namespace warptally::instrument {
namespace {

using namespace std::chrono_literals;

std::unique_lock<std::timed_mutex> lock_soon(std::timed_mutex& mutex) {
  return {mutex, std::chrono::system_clock::now() + 15s};
}

}  // namespace

Ring::Ring(const Driver& driver, Recorder& recorder, Context& context, SlotReader reader)
    : driver_(driver), recorder_(recorder), context_(context), reader_(std::move(reader)) {
  const InContext current(driver_, context_.handle);
  DRIVER_CHECKED(driver_, cuStreamCreate, &copies_, CU_STREAM_NON_BLOCKING);
  DRIVER_CHECKED(driver_, cuMemHostAlloc, reinterpret_cast<void**>(&mirror_), 2 * kPageBytes, 0);
  DRIVER_CHECKED(driver_, cuMemAlloc, &base_, kPages * kPageBytes);
  std::memset(mirror_, 0, 2 * kPageBytes);
  for (size_t page = 0; page < kPages; ++page) {
    DRIVER_CHECKED(driver_, cuMemcpyHtoDAsync, base_ + page * kPageBytes, mirror_ + kPageBytes, kPageBytes,
                   copies_);
    if (page != current_) free_pages_.push_back(page);
  }
  await_copies();
}

void Ring::await_copies() {
  if (!poll_until(10s, [&] { return driver_.is_done(driver_.cuStreamQuery(copies_), "cuStreamQuery"); })) {
    throw VendorError("A copy of the counts from the GPU did not finish");
  }
}

void Ring::make_room() {
  if (!short_of_room_ || waited_in_vain_) return;
  waited_in_vain_ = !poll_until(2s, [&] { return collect() || !short_of_room_; });
}

std::optional<Slot> Ring::take(Slot shape) {
  const std::lock_guard lock(mutex_);
  if (pages_[current_].used + shape.size() > kPageBytes) {
    if (free_pages_.empty()) return std::nullopt;
    current_ = free_pages_.back();
    free_pages_.pop_back();
    short_of_room_ = free_pages_.size() < kPages / 4;  // a graph takes many slots at once
  }
  Page& page = pages_[current_];
  ++page.unread;
  return shape.at(base_ + current_ * kPageBytes + std::exchange(page.used, page.used + shape.size()));
}

void Ring::cancel(Slot slot) {
  const std::lock_guard lock(mutex_);
  --pages_[page_of(slot)].unread;
}

void Ring::commit(std::span<Slotted> launches, CUstream stream) {
  CUevent event = nullptr;
  std::unique_lock lock(mutex_);
  const char* failure = dead_;
  if (!free_events_.empty()) {
    event = free_events_.back();
    free_events_.pop_back();
  }
  lock.unlock();
  try {
    if (failure == nullptr) {
      if (event == nullptr) DRIVER_CHECKED(driver_, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
      DRIVER_CHECKED(driver_, cuEventRecord, event, stream);
    }
  } catch (const VendorError& error) {
    failure = report_failure(recorder_, error);
  }
  lock.lock();
  if (failure == nullptr) failure = dead_;
  if (failure != nullptr) {  // we cannot learn when these finish, so their pages are never used again
    lock.unlock();
    return hand_over(launches, failure);
  }
  const Lane lane{launches.front().launch.stream, stream, pthread_self()};
  flights_[lane].push_back(
      {event,
       std::move(launches.front()),
       {std::make_move_iterator(launches.begin() + 1), std::make_move_iterator(launches.end())}});
  in_flight_ = true;
}

void Ring::take_finished(std::vector<Slotted>& finished) {
  std::map<Lane, std::vector<CUevent>> events;
  std::unique_lock lock(mutex_);
  for (const auto& [lane, flights] : flights_) {
    std::ranges::transform(flights, std::back_inserter(events[lane]), &Flight::event);
  }
  lock.unlock();

  for (auto& [lane, in_order] : events) {
    const auto is_done = [&](CUevent event) {
      return driver_.is_done(driver_.cuEventQuery(event), "cuEventQuery");
    };
    in_order.erase(std::ranges::partition_point(in_order, is_done), in_order.end());
    finished.reserve(finished.size() + in_order.size());
    // A few at a time, so that launching threads are not kept waiting.
    for (size_t taken = 0; taken < in_order.size();) {
      const std::lock_guard moving(mutex_);
      auto& flights = flights_.at(lane);
      for (const size_t end = std::min(taken + 16, in_order.size()); taken < end; ++taken) {
        free_events_.push_back(flights.front().event);
        finished.push_back(std::move(flights.front().first));
        std::ranges::move(flights.front().more, std::back_inserter(finished));
        flights.pop_front();
      }
      if (flights.empty()) flights_.erase(lane);
      in_flight_ = !flights_.empty();
    }
  }
}

void Ring::read(std::span<Slotted> on_one_page) {
  const uint64_t begin = on_one_page.front().slot.address();
  const uint64_t end = on_one_page.back().slot.address() + on_one_page.back().slot.size();
  DRIVER_CHECKED(driver_, cuMemcpyDtoHAsync, mirror_, begin, end - begin, copies_);
  await_copies();
  for (auto& [launch, slot, code] : on_one_page) {
    const std::byte* bytes = mirror_ + (slot.address() - begin);
    if (slot.is_directory()) {
      replay_is_void_ = reinterpret_cast<const DirectoryHead*>(bytes)->strays != 0;
      continue;
    }
    if (launch.graph && replay_is_void_) {
      launch.unmeasured = "unsupported_launch";
      continue;
    }
    launch.inputs = reader_.inputs(slot, bytes);
    if (!code) continue;
    launch.lines = SlotReader::lines(slot, bytes, *code);
    if (!SlotReader::lines_are_whole(slot, bytes)) recorder_.notify("lines_incomplete");
  }
  const std::lock_guard lock(mutex_);
  pages_[page_of(on_one_page.front().slot)].unread -= on_one_page.size();
}

void Ring::recycle() {
  for (size_t index = 0; index < kPages; ++index) {
    std::unique_lock lock(mutex_);
    const Page page = pages_[index];
    if (index == current_ || page.used == 0 || page.unread != 0) continue;
    lock.unlock();
    DRIVER_CHECKED(driver_, cuMemcpyHtoDAsync, base_ + index * kPageBytes, mirror_ + kPageBytes, page.used,
                   copies_);
    await_copies();
    lock.lock();
    pages_[index] = {};
    free_pages_.push_back(index);
    short_of_room_ = free_pages_.size() < kPages / 4;
    waited_in_vain_ = false;
  }
}

bool Ring::collect() {
  // Another thread may be reading the very launches that the caller has waited for.
  const auto reading = lock_soon(reading_);
  if (!reading || held_ != 0) return !in_flight_;
  if (!in_flight_ && !short_of_room_) return true;
  std::vector<Slotted> finished;
  size_t handed_over = 0;
  try {
    const InContext current(driver_, context_.handle);
    take_finished(finished);
    // Slots that follow each other are read with one copy.
    while (handed_over < finished.size()) {
      const auto rest = std::span(finished).subspan(handed_over);
      const auto last = std::ranges::adjacent_find(rest, [&](const Slotted& a, const Slotted& b) {
        return page_of(a.slot) != page_of(b.slot) || b.slot.address() < a.slot.address();
      });
      const auto run = last == rest.end() ? rest : std::span(rest.begin(), last + 1);
      read(run);
      hand_over(run, spoilt_ ? "collection_failed" : nullptr);
      handed_over += run.size();
    }
    recycle();
  } catch (const VendorError& error) {
    const char* reason = report_failure(recorder_, error);
    hand_over(std::span(finished).subspan(handed_over), reason);
    give_up(reason);
  }
  return !in_flight_;
}

void Ring::hand_over(std::span<Slotted> launches, const char* unmeasured) {
  for (Slotted& each : launches) {
    if (each.slot.is_directory()) continue;
    if (unmeasured != nullptr) each.launch.unmeasured = unmeasured;
    recorder_.submit(std::move(each.launch));
  }
}

void Ring::give_up(const char* reason) {
  std::unique_lock lock(mutex_);
  dead_ = reason;
  auto lost = std::exchange(flights_, {});
  in_flight_ = short_of_room_ = false;
  lock.unlock();
  for (auto& [lane, flights] : lost) {
    for (Flight& flight : flights) {
      hand_over({&flight.first, 1}, reason);
      hand_over(flight.more, reason);
    }
  }
}

void Ring::abandon() {
  if (const auto reading = lock_soon(reading_)) give_up("unfinished");
}

void Ring::hold() {
  ++held_;
  lock_soon(reading_);  // lets a read in progress end
}

const char* Ring::failure() {
  const std::lock_guard lock(mutex_);
  return dead_;
}

}  // namespace warptally::instrument
