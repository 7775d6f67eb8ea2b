#include "collectors/cubin/code_scan.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "collectors/cubin/byte_reader.h"
#include "collectors/cubin/cubin.h"
#include "collectors/cubin/waiting.h"
#include "core/selection/libraries.h"

namespace warptally {
namespace {

using binary::Instruction;
using binary::Step;
using binary::Steps;

// A function with a section of its own. The functions that the compiler put behind it count as part of it.
struct Section {
  struct Call {
    uint32_t section;
    Step step;
  };

  ScannedKernel own;
  std::string_view code;
  bool is_kernel = false;
  uint64_t hash = 0;
  Steps observers = {};
  Steps calls_by_pointer = {};
  std::vector<Call> calls = {};
  bool is_judged = false;  // `own` says whether it waits
};
using Sections = std::map<uint32_t, Section>;

Section scan(const binary::CubinFunction& function, uint32_t architecture) {
  Section section{{function.symbol}, function.code, function.is_kernel};
  for (Step step = 0; step < function.code.size() / Instruction::kBytes; ++step) {
    const Instruction next(function.code, step * Instruction::kBytes, architecture);
    section.hash = mixed(section.hash, mixed(next.word(0), next.word(1)));
    if (next.is_arithmetic()) continue;
    section.own.traits |= next.traits();
    section.own.accesses += next.accesses_memory() ? 1 : 0;
    if (next.observes()) section.observers.push_back(step);
    if (next.calls_by_pointer()) section.calls_by_pointer.push_back(step);
  }
  return section;
}

bool is_device_runtime(std::string_view symbol) {
  return symbol.starts_with("__cudaCDP") || symbol.starts_with("cuda");
}

void link(Sections& sections, const binary::Cubin& cubin) {
  for (auto& [index, section] : sections) {
    section.own.traits |= (std::ranges::count(cubin.printing, index) != 0 ? kPrints : 0) |
                          (std::ranges::count(cubin.allocating, index) != 0 ? kUsesHeap : 0) |
                          (cubin.has_managed_data ? kManagedData : 0) |
                          (cubin.is_debug_build ? kDebugBuild : 0);
  }
  for (const auto& [from, to, symbol] : cubin.references) {
    const auto caller = sections.find(from.section);
    if (caller == sections.end() ||
        from.offset / Instruction::kBytes >= caller->second.code.size() / Instruction::kBytes)
      continue;
    if (!is_device_runtime(symbol)) {
      caller->second.calls.push_back({to, static_cast<Step>(from.offset / Instruction::kBytes)});
    } else if (symbol.find("Launch") != std::string_view::npos) {
      caller->second.own.traits |= kLaunchesKernels;
    }
  }
  Steps functions;
  for (const auto& [index, section] : sections) {
    if (!section.is_kernel && !is_device_runtime(section.own.symbol)) functions.push_back(index);
  }
  for (auto& [index, caller] : sections) {
    std::erase_if(caller.calls,
                  [&](const Section::Call& call) { return !binary::holds(functions, call.section); });
    for (const Step step : caller.calls_by_pointer) {
      for (const uint32_t function : functions) caller.calls.push_back({function, step});
    }
  }
}

// With the section itself.
std::set<uint32_t> reached_from(uint32_t start, const Sections& sections) {
  std::set<uint32_t> reached{start};
  for (Steps open{start}; !open.empty();) {
    const Section& caller = sections.at(open.back());
    open.pop_back();
    for (const auto& call : caller.calls) {
      if (reached.insert(call.section).second) open.push_back(call.section);
    }
  }
  return reached;
}

// Debug builds call even their atomics, so a call counts as what its function does.
void judge_waiting(Section& section, const Sections& sections, uint32_t architecture) {
  if (std::exchange(section.is_judged, true)) return;
  std::map<uint32_t, bool> observing;
  Steps observers = section.observers;
  for (const auto& [callee, step] : section.calls) {
    const auto [known, is_new] = observing.try_emplace(callee);
    if (is_new) {
      known->second = std::ranges::any_of(reached_from(callee, sections), [&](uint32_t each) {
        return !sections.at(each).observers.empty();
      });
    }
    if (known->second) observers.push_back(step);
  }
  if (!observers.empty()) section.own.traits |= binary::waits_of({section.code, architecture}, observers);
}

}  // namespace

std::vector<ScannedKernel> scan_kernels(std::string_view cubin) try {
  const binary::Cubin parsed(cubin);
  if (!Instruction::knows(parsed.architecture)) return {};
  Sections sections;
  for (const auto& function : parsed.functions) {
    if (function.start.offset == 0) sections[function.start.section] = scan(function, parsed.architecture);
  }
  link(sections, parsed);
  std::vector<ScannedKernel> kernels;
  Traits of_any = 0;
  for (const auto& [index, section] : sections) {
    if (!section.is_kernel) continue;
    ScannedKernel& kernel = kernels.emplace_back(ScannedKernel{section.own.symbol});
    // Libraries hold thousands of kernels, and their names settle whether they wait.
    const bool needs_judging = library_of(kernel.symbol) == Library::None;
    uint64_t hash = 0;  // a sum, as the order of the sections says nothing of the code
    for (const uint32_t each : reached_from(index, sections)) {
      Section& part = sections.at(each);
      if (needs_judging) judge_waiting(part, sections, parsed.architecture);
      kernel.traits |= part.own.traits;
      kernel.accesses += part.own.accesses;
      hash += part.hash;
    }
    kernel.code = code_from(hash);
    of_any |= kernel.traits;
  }
  // A launch lasts until the kernels that it launches have ended, and those can be any of its module.
  for (ScannedKernel& kernel : kernels) {
    if ((kernel.traits & kLaunchesKernels) != 0) kernel.traits |= of_any & (kMayWait | kPrints);
  }
  return kernels;
} catch (const binary::DamagedCubin&) {
  return {};
}

}  // namespace warptally
