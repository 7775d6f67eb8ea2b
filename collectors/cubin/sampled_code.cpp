#include "collectors/cubin/sampled_code.h"

#include <algorithm>

#include "collectors/cubin/blame.h"
#include "collectors/cubin/instruction_kind.h"

namespace warptally {
namespace {

using binary::CubinFunction;
using binary::Instruction;

constexpr int kDeepestHelpers = 4;

std::optional<Instruction> instruction_at(const CubinFunction& function, uint64_t offset,
                                          uint32_t architecture) {
  constexpr uint64_t kBytes = Instruction::kBytes;
  if (offset % kBytes != 0 || offset / kBytes >= function.code.size() / kBytes) return std::nullopt;
  return Instruction(function.code, static_cast<int64_t>(offset), architecture);
}

std::optional<uint64_t> busiest_call(const CubinFunction& function, uint64_t target, uint32_t architecture,
                                     const SampledCode::Samples& samples) {
  std::optional<uint64_t> busiest;
  uint64_t most = 0;
  for (uint64_t offset = 0; const auto next = instruction_at(function, offset, architecture);
       offset += Instruction::kBytes) {
    if (!next->is(Instruction::kCallNear) || offset + Instruction::kBytes + next->jump() != target) continue;
    uint64_t own = 0;
    if (const auto found = samples.find(offset); found != samples.end()) {
      for (const auto& [reason, count] : found->second) own += count;
    }
    if (!busiest || own > most) busiest = offset, most = own;
  }
  return busiest;
}

}  // namespace

const CubinFunction* SampledCode::function_named(std::string_view symbol) const {
  const auto found = std::ranges::find(parts_.functions, symbol, &CubinFunction::symbol);
  return found != parts_.functions.end() ? &*found : nullptr;
}

// Returns its start.
std::optional<uint64_t> SampledCode::helper_at(const CubinFunction& function, uint64_t offset) const {
  for (const CubinFunction& each : parts_.functions) {
    if (each.start.section != function.start.section || each.start <= function.start) continue;
    const uint64_t start = each.start.offset - function.start.offset;
    if (offset - start < each.size && each.symbol.find("$__internal") != std::string_view::npos) return start;
  }
  return std::nullopt;
}

SourceChain SampledCode::chain(std::string_view symbol, uint64_t offset, const Samples& samples) const {
  const CubinFunction* function = function_named(symbol);
  for (int depth = 0; function != nullptr && depth <= kDeepestHelpers; ++depth) {
    const auto helper = helper_at(*function, offset);
    if (!helper) return lines_.chain(symbol, offset);
    const auto call = busiest_call(*function, *helper, parts_.architecture, samples);
    if (!call) break;
    offset = *call;
  }
  return {};
}

std::vector<HotLineRecord> SampledCode::by_line(std::string_view symbol, const Samples& samples) const {
  const CubinFunction* function = function_named(symbol);
  const std::string_view code =
      function != nullptr && Instruction::knows(parts_.architecture) ? function->code : "";
  const binary::Blame blame(code, parts_.architecture);
  std::map<SourceChain, HotLineRecord> lines;
  std::map<uint64_t, HotLineRecord*> by_offset;
  const auto line_at = [&](uint64_t offset) -> HotLineRecord& {
    HotLineRecord*& known = by_offset[offset];
    return *(known != nullptr ? known : known = &lines[chain(symbol, offset, samples)]);
  };
  const auto kind_at = [&](uint64_t offset) -> std::string {
    const auto found = code.empty() ? std::nullopt : instruction_at(*function, offset, parts_.architecture);
    return found ? binary::kind_of(*found) : "other";
  };
  for (const auto& [offset, reasons] : samples) {
    for (const auto& [reason, count] : reasons) {
      line_at(offset).found += count;
      if (reason == kIssuing) {
        const std::string kind = kind_at(offset);
        line_at(offset).samples += count;
        line_at(offset).fp64_samples += kind.starts_with("fp64") ? count : 0;
        line_at(offset).instructions[kind] += count;
        continue;
      }
      const auto causes = blame.causes(static_cast<binary::Step>(offset / Instruction::kBytes), reason);
      for (size_t i = 0; i < causes.size(); ++i) {
        const uint64_t cause = causes[i] * Instruction::kBytes;
        if (const uint64_t share = (count + i) / causes.size(); share != 0)
          line_at(cause).waits[reason + ':' + kind_at(cause)] += share;
      }
    }
  }
  std::vector<HotLineRecord> records;
  records.reserve(lines.size());
  for (auto& [places, line] : lines) {
    HotLineRecord& record = records.emplace_back(std::move(line));
    if (places.empty()) continue;
    record.file = places.front().file;
    record.line = places.front().line;
    record.callers.assign(places.begin() + 1, places.end());
  }
  return records;
}

}  // namespace warptally
