// The device patch, as its effect on a slot. A kernel has one instruction for each kind of access.

#include <bit>
#include <cstring>
#include <span>

#include "tests/fake/sanitizer/launch.h"

namespace fake {
namespace {

using namespace warptally::instrument;

constexpr size_t kInstructionBytes = 16;
constexpr uint64_t kWarpSize = 32;

// The first such instruction in the function's real code, if it has any.
uint64_t offset_of(Op op, const Function& function) {
  constexpr uint16_t kOpcodes[kOps] = {0x981, 0x986, 0xfae, 0x98e};  // LDG, STG, LDGSTS and RED on Hopper
  const std::string_view code = code_of(function);
  for (size_t offset = 0; offset < code.size(); offset += kInstructionBytes) {
    uint16_t low = 0;
    std::memcpy(&low, code.data() + offset, sizeof low);
    if ((low & 0xfff) == kOpcodes[op]) return offset;
  }
  return (op + 1) * kInstructionBytes;
}

void count_at_site(std::span<Site> sites, Op op, const Task& task) {
  const Count pc = task.function->pc + offset_of(op, *task.function);
  const Traffic& traffic = task.work.traffic[op];
  for (size_t probe = 0; probe < sites.size(); ++probe) {
    Site& site = sites[(pc / kInstructionBytes + probe) % sites.size()];
    if (site.pc != 0 && site.pc != pc) continue;
    site.pc = pc;
    site.op = op;
    site.bytes += traffic.bytes;
    site.sectors += traffic.sectors;
    site.requests += traffic.bytes / (task.work.width * kWarpSize);
    const Count wasted = traffic.sectors * kSectorBytes - traffic.bytes;
    site.wasted[task.work.stride != 0 ? kStrided : kScattered] += wasted;
    if (wasted != 0) site.stride = task.work.stride;
    return;
  }
}

char* memory_of(Slot slot) {
  try {
    return memory_at(slot.address(), slot.size());
  } catch (const Refusal&) {
    die("a patched kernel wrote to a slot that is not allocated");
  }
}

Slot own_slot(Slot given, uint64_t grid_id) {
  if (!given.is_directory()) return given;
  auto* head = reinterpret_cast<DirectoryHead*>(memory_of(given));
  const Entry& entry = reinterpret_cast<Entry*>(head + 1)[given.entry_index(grid_id)];
  if (entry.key == grid_id + 1) return {entry.word};
  head->strays = grid_id + 1;
  return {0};
}

}  // namespace

void run_patch(const Task& task, const Patch& patch, const void* data, uint64_t grid_id) {
  const Slot slot = own_slot({reinterpret_cast<uintptr_t>(data)}, grid_id);
  if (slot.word == 0) return;
  char* memory = memory_of(slot);
  const std::span stripes(reinterpret_cast<Stripe*>(memory), slot.stripes());
  const std::span sites(reinterpret_cast<Site*>(memory + slot.sites_offset()), slot.sites());
  for (const Op op : {kLoad, kStore, kAsyncCopy, kAtomic}) {
    const std::string& callback = op == kAsyncCopy ? patch.on_async_copy : patch.on_access;
    const Traffic& traffic = task.work.traffic[op];
    if (callback.empty() || traffic.sectors == 0) continue;
    // Two stripes get a share, so that a reader must add them up.
    stripes.front().bytes[op] += traffic.bytes;
    stripes.back().sectors[op] += traffic.sectors;
    if (slot.widths() && op != kAtomic) {
      stripes.back().threads[op == kStore][std::countr_zero(task.work.width)] +=
          traffic.bytes / task.work.width;
    }
    if (callback.ends_with("_lines")) count_at_site(sites, op, task);
  }
}

}  // namespace fake
