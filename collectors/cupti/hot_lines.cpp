#include "collectors/cupti/hot_lines.h"

#include <fmt/format.h>

#include <algorithm>

#include "collectors/cubin/byte_reader.h"
#include "collectors/cupti/counter_access.h"

namespace warptally::cupti {
namespace {

using namespace std::chrono_literals;

constexpr int kMostLaunches = 4;  // of one kernel. Each costs 0.2 s.

}  // namespace

void HotLines::module_loaded(std::string_view cubin) try {
  const auto is_wanted = [&](const binary::CubinFunction& each) {
    return any_matches(settings_.kernels, each.symbol);
  };
  if (std::ranges::none_of(binary::Cubin(cubin).functions, is_wanted)) return;
  CUpti_GetCubinCrcParams params{CUpti_GetCubinCrcParamsSize, cubin.size(), cubin.data()};
  CUPTI_CHECKED(api_, cuptiGetCubinCrc, &params);
  const std::lock_guard lock(mutex_);
  code_.try_emplace(params.cubinCrc, cubin);
} catch (const binary::DamagedCubin&) {
  // Its samples get no line.
}

void HotLines::fail(const VendorError& error) {
  sampler_.reset();
  recorder_.notify(counters_failure(error), fmt::format("{}, so a kernel has no hot line", error.what()));
}

bool HotLines::begin(const Launch& launch, const Context& context) try {
  if (++tries_[launch.kernel] > kMostLaunches) return false;
  const DeviceFacts& device = launch.device->facts;
  const double seconds = static_cast<double>(*settings_.hot_lines_ns) / 1e9;
  sampler_.emplace(api_, context.handle, seconds * static_cast<double>(device.clock_hz) * device.sm_count);
  return true;
} catch (const VendorError& error) {
  return fail(error), false;
}

void HotLines::end(const Launch& launch, Context& context) try {
  context.drain(3s + std::chrono::nanoseconds(4 * *settings_.hot_lines_ns));
  const auto all = sampler_->take();
  sampler_.reset();
  for (HotLineRecord& line : by_line(*launch.kernel, all)) recorder_.submit(std::move(line));
} catch (const VendorError& error) {
  fail(error);
}

std::vector<HotLineRecord> HotLines::by_line(const Kernel& kernel, const PcSamples& all) {
  const std::lock_guard lock(mutex_);
  std::map<std::pair<std::string, uint32_t>, HotLineRecord> lines;
  for (const auto& [where, instructions] : all) {
    const auto& [crc, function] = where;
    const auto code = code_.find(crc);
    const bool is_known = code != code_.end();
    for (const auto& [offset, samples] : instructions) {
      const auto place = is_known ? code->second.place(function, offset, instructions) : std::nullopt;
      const auto [file, number] = place.value_or(SourcePlace{});
      HotLineRecord& line =
          lines.try_emplace({file, number}, HotLineRecord{kernel.name.mangled, file, number}).first->second;
      line.samples += samples;
      if (is_known && code->second.uses_fp64(function, offset)) line.fp64_samples += samples;
    }
  }
  std::vector<HotLineRecord> records;
  records.reserve(lines.size());
  for (auto& [place, line] : lines) records.push_back(std::move(line));
  return records;
}

}  // namespace warptally::cupti
