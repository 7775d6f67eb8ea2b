#include "core/config/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "core/config/output_path.h"
#include "core/support/error.h"
#include "core/support/text.h"

namespace warptally {
namespace {

// Hands out each option's value, converted. A bad value becomes a problem, and the default stands in.
class OptionReader {
 public:
  OptionReader(const OptionValues& values, std::vector<std::string>& problems)
      : values_(values), problems_(problems) {}

  std::span<const std::string> all(std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? std::span<const std::string>{} : found->second;
  }

  template <typename Convert>
  void each(std::string_view name, Convert convert) {
    for (const auto& value : all(name)) {
      try {
        convert(value);
      } catch (const UsageError& error) {
        problems_.push_back(fmt::format("--{} ({}): {}", name, row(name).variable(), error.what()));
      }
    }
  }

  template <typename Value, typename Convert>
  Value one(std::string_view name, Value value, Convert convert) {
    each(name, [&](const std::string& text) { value = convert(text); });
    return value;
  }

  std::string choice(std::string_view name) {
    const auto choices = split(row(name).choices, "|");
    return one(name, std::string(row(name).fallback), [&](const std::string& text) {
      if (std::ranges::count(choices, text) != 0) return text;
      throw UsageError(
          fmt::format("'{}' is not one of {}.{}", text, fmt::join(choices, ", "), suggestion(text, choices)));
    });
  }

  std::vector<Pattern> patterns(std::string_view name) {
    std::vector<Pattern> parsed;
    each(name, [&](const std::string& text) { parsed.emplace_back(text); });
    return parsed;
  }

  static const Option& row(std::string_view name) {
    return *std::ranges::find(options(), name, &Option::name);
  }

 private:
  const OptionValues& values_;
  std::vector<std::string>& problems_;
};

bool to_switch(const std::string& text) {
  std::string word = text;
  for (char& c : word) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (word == "1" || word == "on" || word == "true" || word == "yes") return true;
  if (word == "0" || word == "off" || word == "false" || word == "no") return false;
  throw UsageError(fmt::format("'{}' is neither on nor off. Use 1 or 0.", text));
}

auto count_from(uint64_t least) {
  return [least](std::string_view text) {
    const auto count = parse_count(text);
    if (count && *count >= least) return *count;
    throw UsageError(fmt::format("'{}' is not a whole number of {} or more.", text, least));
  };
}

double to_percent(std::string_view text) {
  double percent = -1;
  const std::string_view rest(std::from_chars(text.begin(), text.end(), percent).ptr, text.end());
  if ((rest.empty() || trim(rest) == "%") && percent >= 0 && percent <= 100) return percent;
  throw UsageError(fmt::format("'{}' is not a percentage from 0 to 100, such as 2 or 0.5.", text));
}

SamplePolicy to_sample_policy(std::string_view text) {
  if (text == "auto") return {SamplePolicy::Auto};
  if (text == "all") return {SamplePolicy::All};
  const auto count = text.substr(text.find(':') + 1);
  if (text.starts_with("first:")) return {SamplePolicy::First, count_from(1)(count)};
  if (text.starts_with("every:")) return {SamplePolicy::Every, count_from(1)(count)};
  throw UsageError(fmt::format("'{}' is not one of auto, all, first:N, every:N.", text));
}

std::string to_existing_file(const std::string& text) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(text, ignored)) return text;
  throw UsageError(fmt::format("'{}' is not a file. Give the library's path.", text));
}

void add_label(std::map<std::string, std::string>& labels, std::string_view text) {
  const size_t equals = text.find('=');
  const auto key = trim(text.substr(0, equals));
  if (equals == std::string_view::npos || key.empty()) {
    throw UsageError(fmt::format("'{}' is not KEY=VALUE.", text));
  }
  const auto value = trim(text.substr(equals + 1));
  const auto& kept = labels.emplace(key, value).first->second;
  if (kept != value) throw UsageError(fmt::format("{} is both '{}' and '{}'. Give one.", key, kept, value));
}

// Only the spelling is checked here, as a launcher may yet set the variables.
std::string read_output(const OptionReader& reader, std::vector<std::string>& problems) {
  for (const auto& pattern : reader.all("output")) {
    try {
      expand_output_path(pattern, [](const std::string& name) { return name; });
      return pattern;
    } catch (const UsageError& error) {
      problems.emplace_back(error.what());
    }
  }
  return std::string(OptionReader::row("output").fallback);
}

MetricRequest read_metrics(const OptionReader& reader, std::vector<std::string>& problems) {
  try {
    return MetricRequest::parse(reader.all("metrics"), reader.all("define"), reader.all("metrics-file"));
  } catch (const UsageError& error) {
    problems.emplace_back(error.what());
    return MetricRequest::parse({}, {}, {});
  }
}

void read_selection(OptionReader& reader, Settings& settings) {
  settings.kernels = reader.patterns("kernel");
  settings.excluded = reader.patterns("exclude");
  const auto base = reader.choice("kernel-name-base");
  if (base != "function") settings.name_base = base == "mangled" ? NameBase::Mangled : NameBase::Demangled;
  settings.nvtx_included = reader.patterns("nvtx-include");
  settings.nvtx_excluded = reader.patterns("nvtx-exclude");
  settings.nvtx_any_thread = reader.choice("nvtx-scope") == "process";
  settings.launch_skip = reader.one("launch-skip", settings.launch_skip, count_from(0));
  settings.launch_count = reader.one("launch-count", settings.launch_count, count_from(1));
  settings.profile_from_start = reader.one("profile-from-start", true, to_switch);
  settings.delay_seconds = reader.one("delay", 0.0, parse_seconds);
  settings.duration_seconds = reader.one("duration", settings.duration_seconds, parse_seconds);
  settings.dormant = reader.one("dormant", false, to_switch);
  settings.children = reader.choice("target-processes") == "all";
  settings.sample = reader.one("sample", settings.sample, to_sample_policy);
  settings.overhead_percent = reader.one("overhead", settings.overhead_percent, to_percent);
  settings.seed = reader.one("seed", settings.seed, count_from(0));
}

void read_method(OptionReader& reader, Settings& settings) {
  const auto engine = reader.choice("engine");
  for (const EngineFacts& facts : kEngines) {
    if (engine == facts.name) settings.engine = static_cast<EngineKind>(&facts - kEngines);
  }
  settings.never_waits = reader.patterns("never-waits");
  const auto replay = reader.choice("replay");
  if (replay == "none") settings.replay = Replay::None;
  if (replay == "kernel") settings.replay = Replay::Kernel;
  if (replay == "application") settings.replay = Replay::Application;
  reader.each("replay-limit", [&](const std::string& text) { settings.replay_limit = parse_bytes(text); });
  settings.cupti_library = reader.one("cupti-library", std::string(), to_existing_file);
  settings.sanitizer_library = reader.one("sanitizer-library", std::string(), to_existing_file);
}

void refuse_contradictions(Settings& settings, std::vector<std::string>& problems) {
  if (settings.replay == Replay::Application &&
      (settings.dormant || settings.delay_seconds != 0 || settings.duration_seconds)) {
    problems.emplace_back(
        "--replay application needs the same launches in each run, which --delay, --duration and --dormant "
        "cannot give. Drop one of them.");
    settings.replay = Replay::Auto;
  }
  if (settings.lines && !facts_of(settings.engine).patches_code && !settings.metrics.is_bounds()) {
    problems.emplace_back(
        "--lines needs the instrumenting engine, except with -m bounds. Drop --lines or --engine counters.");
    settings.lines = false;
  }
  if (settings.lines && settings.metrics.empty()) {
    problems.emplace_back("--lines measures traffic, and --metrics none is timing alone. Drop one of them.");
    settings.lines = false;
  }
  if (!facts_of(settings.engine).reads_counters && settings.replay == Replay::Kernel) {
    problems.emplace_back(
        "only the counters engine replays kernels. Drop --replay kernel or --engine instrument.");
    settings.replay = Replay::Auto;
  }
}

}  // namespace

std::string SamplePolicy::text() const {
  if (kind == Auto || kind == All) return kind == Auto ? "auto" : "all";
  return fmt::format("{}:{}", kind == First ? "first" : "every", n);
}

bool Settings::selects_everything() const {
  return kernels.empty() && excluded.empty() && nvtx_included.empty() && nvtx_excluded.empty() &&
         launch_skip == 0 && launch_count == Settings().launch_count && delay_seconds == 0 &&
         !duration_seconds;
}

Settings Settings::parse(const OptionValues& values, std::vector<std::string>& problems) {
  std::vector<std::string> names;
  for (const Option& option : options()) names.emplace_back(option.name);
  for (const auto& [name, list] : values) {
    if (std::ranges::count(names, name) == 0)
      problems.push_back(fmt::format("'{}' is not an option of warptally.{}", name, suggestion(name, names)));
  }
  OptionReader reader(values, problems);
  Settings settings;
  settings.output = read_output(reader, problems);
  settings.force = reader.one("force", false, to_switch);
  reader.each("label", [&](const std::string& text) { add_label(settings.labels, text); });
  settings.trace = reader.one("trace", false, to_switch);
  settings.log_level = reader.choice("log-level");
  settings.metrics = read_metrics(reader, problems);
  settings.lines = reader.one("lines", false, to_switch);
  settings.sites = reader.one("sites", false, to_switch);
  settings.api = reader.one("api", false, to_switch);
  read_selection(reader, settings);
  read_method(reader, settings);
  refuse_contradictions(settings, problems);
  return settings;
}

}  // namespace warptally
