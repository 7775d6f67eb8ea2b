#include "report/diagnosis/samples.h"

namespace warptally::report {
namespace {

// A share of a quarter is then right to a quarter of itself.
constexpr double kFewestForMix = 50;

const HotLines& no_lines() {
  static const HotLines none;
  return none;
}

}  // namespace

SampledKernel::SampledKernel(const HotLines* lines) : lines_(lines != nullptr ? *lines : no_lines()) {
  for (const auto& [key, line] : lines_) {
    for (const auto& [kind, samples] : line.instructions) instructions_ += static_cast<double>(samples);
    cycles_ += line.cycles();
  }
}

bool SampledKernel::has_mix() const { return instructions_ >= kFewestForMix; }

double SampledKernel::instructions(const HotLine& line, std::string_view kind) const {
  double samples = 0;
  for (const auto& [each, count] : line.instructions)
    samples += each.starts_with(kind) ? static_cast<double>(count) : 0;
  return samples > 0 ? samples / instructions_ : 0;
}

double SampledKernel::instructions(std::string_view kind) const {
  return sum([&](const LineKey&, const HotLine& line) { return instructions(line, kind); });
}

double SampledKernel::waits(const HotLine& line, std::string_view reason, std::string_view kind) const {
  double cycles = 0;
  for (const auto& [name, each] : line.waiting_cycles) {
    const std::string_view wait = name;
    if (wait.starts_with(reason) && wait.substr(wait.find(':') + 1).starts_with(kind)) cycles += each;
  }
  return cycles > 0 ? cycles / cycles_ : 0;
}

double SampledKernel::waits(std::string_view reason, std::string_view kind) const {
  return sum([&](const LineKey&, const HotLine& line) { return waits(line, reason, kind); });
}

double SampledKernel::issuing() const {
  return has_waits() ? sum([](const LineKey&, const HotLine& line) { return line.issuing_cycles; }) / cycles_
                     : 0;
}

double SampledKernel::sum(const Measure& measure) const {
  double all = 0;
  for (const auto& [key, line] : lines_) all += measure(key, line);
  return all;
}

const LineKey* SampledKernel::most(const Measure& measure) const {
  const LineKey* found = nullptr;
  double largest = 0;
  for (const auto& [key, line] : lines_) {
    if (const double own = measure(key, line); own > largest) largest = own, found = &key;
  }
  return found;
}

}  // namespace warptally::report
