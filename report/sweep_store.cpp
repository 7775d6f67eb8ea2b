#include "report/sweep_store.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <functional>

#include "core/error.h"
#include "core/output_path.h"
#include "core/text.h"
#include "report/json_line.h"
#include "report/line_reader.h"

namespace warptally::report {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOutcomeFile = "outcome.json";

std::string json_array(const std::vector<std::string>& texts) {
  std::string json;
  for (const auto& text : texts) json += (json.empty() ? "" : ",") + json_string(text);
  return '[' + json + ']';
}

std::string point_lines(const ParameterGrid& grid) {
  std::string lines;
  for (const auto& point : grid.points) lines += fmt::format("{{\"values\":{}}}\n", json_array(point));
  return lines;
}

std::vector<std::string> strings(const JsonNode& array) {
  std::vector<std::string> texts;
  for (const auto& element : array.elements()) texts.emplace_back(element.string());
  return texts;
}

// Readers see all of the text or none, also after a kill.
void write_whole(const fs::path& file, std::string_view text) {
  const auto draft = fmt::format("{}.{}.{}.draft", file.string(), host_name(), getpid());
  std::ofstream out(draft, std::ios::binary);
  out << text;
  out.close();
  if (out && std::rename(draft.c_str(), file.c_str()) == 0) return;
  const int error = errno;
  unlink(draft.c_str());
  throw UsageError(fmt::format("cannot write {}: {}.", file.string(), std::strerror(error)));
}

void read_lines(const fs::path& file, const std::function<void(const JsonNode&)>& visit) {
  LineReader lines(file);
  JsonLineParser parser;
  try {
    while (const auto line = lines.next()) visit(parser.parse(*line));
  } catch (const DamagedLine& damage) {
    throw UsageError(fmt::format("{}:{}: {}", file.string(), lines.number(), damage.what()));
  }
}

SweepPlan plan_from(const JsonNode& header) {
  const uint64_t format = header["sweep_format"].count();
  if (format == 0) throw DamagedLine("this is not a sweep's plan.");
  if (format > kSweepFormat) {
    throw DamagedLine(
        fmt::format("this sweep has format {}, and this release reads up to {}. Upgrade warptally.", format,
                    kSweepFormat));
  }
  return {strings(header["command"]),
          strings(header["variables"]),
          strings(header["options"]),
          {strings(header["parameters"]), {}},
          header["repeats"].count()};
}

}  // namespace

Labels ParameterGrid::labels(size_t point) const {
  Labels labels;
  for (size_t i = 0; i < names.size(); ++i) labels[names[i]] = points[point][i];
  return labels;
}

std::string ParameterGrid::describe(size_t point) const {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i)
    text += fmt::format("{}{}={}", i == 0 ? "" : " ", names[i], points[point][i]);
  return text;
}

// Compares the stored forms, in which broken UTF-8 has been replaced.
std::optional<std::string> SweepPlan::difference(const SweepPlan& other) const {
  if (json_array(program) != json_array(other.program)) return "command";
  if (json_array(variables) != json_array(other.variables)) return "variables";
  if (json_array(options) != json_array(other.options)) return "collection options";
  if (json_array(grid.names) != json_array(other.grid.names)) return "parameters";
  if (point_lines(grid) != point_lines(other.grid)) return "parameter values";
  return std::nullopt;
}

fs::path SweepFolder::point_folder(size_t point) const {
  return path_ / fmt::format("point-{:04}", point + 1);
}

fs::path SweepFolder::run_folder(size_t point, size_t repeat) const {
  return point_folder(point) / fmt::format("repeat-{}", repeat + 1);
}

std::optional<SweepPlan> SweepFolder::read_plan() const {
  std::error_code ignored;
  if (!fs::exists(plan_file(), ignored)) return std::nullopt;
  std::optional<SweepPlan> plan;
  uint64_t points = 0;
  read_lines(plan_file(), [&](const JsonNode& line) {
    if (!plan) {
      plan = plan_from(line);
      points = line["points"].count();
    } else if (plan->grid.points.emplace_back(strings(line["values"])).size() != plan->grid.names.size()) {
      throw DamagedLine("this point does not have one value for each parameter.");
    }
  });
  if (!plan || plan->grid.points.size() != points) {
    throw UsageError(fmt::format("{} is incomplete. Restore it, or run the sweep in another folder.",
                                 plan_file().string()));
  }
  return plan;
}

void SweepFolder::write_plan(const SweepPlan& plan) const {
  write_whole(plan_file(),
              fmt::format(R"({{"sweep_format":{},"command":{},"variables":{},"options":{},"parameters":{},)"
                          R"("points":{},"repeats":{}}})"
                          "\n{}",
                          kSweepFormat, json_array(plan.program), json_array(plan.variables),
                          json_array(plan.options), json_array(plan.grid.names), plan.grid.points.size(),
                          plan.repeats, point_lines(plan.grid)));
}

std::optional<SweepOutcome> SweepFolder::read_outcome(size_t point, size_t repeat) const {
  const auto file = run_folder(point, repeat) / kOutcomeFile;
  std::optional<SweepOutcome> outcome;
  std::error_code ignored;
  if (!fs::exists(file, ignored)) return outcome;
  read_lines(file, [&](const JsonNode& line) {
    outcome = {std::string(line["failure"].string()), line["wall_seconds"].number()};
  });
  return outcome;
}

void SweepFolder::write_outcome(size_t point, size_t repeat, const SweepOutcome& outcome) const {
  write_whole(
      run_folder(point, repeat) / kOutcomeFile,
      fmt::format("{{\"failure\":{},\"wall_seconds\":{}}}\n",
                  outcome.failure.empty() ? "null" : json_string(outcome.failure), outcome.wall_seconds));
}

void SweepFolder::forget_outcome(size_t point, size_t repeat) const {
  fs::remove(run_folder(point, repeat) / kOutcomeFile);
}

}  // namespace warptally::report
