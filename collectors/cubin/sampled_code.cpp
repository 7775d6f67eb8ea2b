#include "collectors/cubin/sampled_code.h"

#include <algorithm>

#include "collectors/cubin/instruction.h"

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
    const auto found = samples.find(offset);
    const uint64_t own = found != samples.end() ? found->second : 0;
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

std::optional<SourcePlace> SampledCode::place(std::string_view symbol, uint64_t offset,
                                              const Samples& samples) const {
  const CubinFunction* function = function_named(symbol);
  for (int depth = 0; function != nullptr && depth <= kDeepestHelpers; ++depth) {
    const auto helper = helper_at(*function, offset);
    if (!helper) return lines_.find(symbol, offset);
    const auto call = busiest_call(*function, *helper, parts_.architecture, samples);
    if (!call) break;
    offset = *call;
  }
  return std::nullopt;
}

bool SampledCode::uses_fp64(std::string_view symbol, uint64_t offset) const {
  const CubinFunction* function = function_named(symbol);
  const auto found =
      function != nullptr ? instruction_at(*function, offset, parts_.architecture) : std::nullopt;
  return found && found->uses_fp64();
}

}  // namespace warptally
