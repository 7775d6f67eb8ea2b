#include "cli/nvprof/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/metrics/catalogue.h"
#include "core/support/error.h"
#include "core/support/text.h"

namespace warptally::cli::nvprof {
namespace {

struct Flag {
  std::string_view name;
  std::string_view letter;
  std::string_view value;  // empty for a switch; in capitals, or else the choices with '|' between them
  std::string_view help;

  bool takes(const std::string& given) const {
    const bool is_free_form = std::isupper(static_cast<unsigned char>(value.front())) != 0;
    return is_free_form ? !given.empty() : std::ranges::count(split(value, "|"), given) != 0;
  }
};

// clang-format off
constexpr Flag kFlags[] = {
    {"--metrics", "-m", "LIST", "Metrics for every launch, or all"},
    {"--events", "-e", "LIST", "Events for every launch, or all"},
    {"--kernels", "", "SCOPE", "NAME or CONTEXT:STREAM:NAME:INVOCATION, for the metrics and events that follow"},
    {"--replay-mode", "", "disabled|kernel|application", "What to run again for several passes"},
    {"--profile-from-start", "", "on|off", "With off, wait for cudaProfilerStart()"},
    {"--profile-child-processes", "", "", "Profile the processes that the program starts too"},
    {"--print-gpu-trace", "", "", "A row for each launch and copy"},
    {"--print-api-trace", "", "", "A row for each CUDA call"},
    {"--print-gpu-summary", "", "", "The GPU activities of the summary"},
    {"--print-api-summary", "", "", "The API calls of the summary"},
    {"--print-summary", "-s", "", "Both, as by default"},
    {"--csv", "", "", "Comma-separated values"},
    {"--normalized-time-unit", "-u", "s|ms|us|ns|col|auto", "The unit of times"},
    {"--log-file", "", "FILE", "In place of stderr: %1 is stdout, %p the pid, %h the host, %q{VAR} a variable"},
    {"--export-profile", "-o", "FILE", "Write the records to this file, and print no table unless one is asked for"},
    {"--force-overwrite", "-f", "", "Replace that file if it exists"},
    {"--import-profile", "-i", "FILE", "Print the tables of such a file"},
    {"--analysis-metrics", "", "", "Collect what `warptally explain` needs"},
    {"--devices", "", "LIST", "Show these GPUs alone, or all"},
    {"--demangling", "", "on|off", "With off, print mangled names"},
    {"--profile-api-trace", "", "none|runtime|driver|all", "Which CUDA calls to show"},
    {"--quiet", "", "", "Print no messages"},
    {"--concurrent-kernels", "", "on|off", "No effect"},
    {"--aggregate-mode", "", "on", "No effect"},
    {"--unified-memory-profiling", "", "off", "No effect"},
    {"--openacc-profiling", "", "on|off", "No effect"},
    {"--openmp-profiling", "", "on|off", "No effect"},
    {"--cpu-profiling", "", "off", "No effect"},
    {"--system-profiling", "", "off", "No effect"},
    {"--track-memory-allocations", "", "off", "No effect"},
    {"--query-metrics", "", "", "List the metrics"},
    {"--query-events", "", "", "List the events"},
    {"--version", "-V", "", "Print the version"},
    {"--help", "-h", "", "Print this help"},
};
// clang-format on

const Flag& find_flag(const std::string& name) {
  std::vector<std::string> names;
  for (const Flag& flag : kFlags) {
    if (name == flag.name || name == flag.letter) return flag;
    names.emplace_back(flag.name);
  }
  throw UsageError(
      fmt::format("nvprof's option {} is not supported.{} `warptally nvprof --help` lists those that are.",
                  name, name.starts_with("--") ? suggestion(name, names) : ""));
}

std::optional<Pattern> number_pattern(const std::string& text, const std::string& whole) {
  if (text.empty()) return std::nullopt;
  if (text.find_first_not_of("0123456789\\d[](){}|*+?.,-^$") != std::string::npos) {
    throw UsageError(
        fmt::format("--kernels '{}': '{}' is no number or pattern of numbers. Contexts and streams cannot "
                    "be chosen by name.",
                    whole, text));
  }
  return Pattern(parse_count(text) ? "exact:" + text : "regex:^(?:" + text + ")$");
}

Scope parse_scope(const std::string& text) {
  Scope scope;
  std::string name = text;
  const size_t first = text.find(':');
  const size_t second = text.find(':', first + 1);
  const size_t last = text.rfind(':');
  // In a::b::c, the would-be name ends in a colon.
  if (second != std::string::npos && last > second && (last == second + 1 || text[last - 1] != ':')) {
    scope.context = number_pattern(text.substr(0, first), text);
    scope.stream = number_pattern(text.substr(first + 1, second - first - 1), text);
    scope.invocation = number_pattern(text.substr(last + 1), text);
    name = text.substr(second + 1, last - second - 1);
  }
  if (!name.empty()) scope.name = Pattern("regex:" + name);
  return scope;
}

bool is_empty(const Scope& scope) { return scope.events.empty() && scope.metrics.empty(); }

bool counts_a_link(const CatalogueEntry& entry) {
  return std::ranges::any_of(split(entry.formulas, " ("), is_link_counter);
}

// `all` leaves out what has no value, and what would take the counters from the rest.
void add_names(const std::string& list, std::string_view kind, std::vector<std::string>& names,
               Arguments& arguments) {
  const auto items = split(list, ",");
  if (items.empty()) throw UsageError(fmt::format("--{}s names nothing.", kind));
  if (list.find('=') != std::string::npos)
    throw UsageError("Formulas of your own need `warptally run --define`.");
  for (const auto& item : items) {
    const auto members = set_members(item);
    for (const auto* member : members) add_once(names, std::string(member->name));
    if (members.empty() && item != "all") add_once(names, item);
    if (item != "all") continue;
    arguments.everything = true;
    for (const auto& entry : catalogue()) {
      if (entry.is(kind) && !entry.formulas.empty() && !counts_a_link(entry)) {
        add_once(names, std::string(entry.name));
      }
    }
  }
}

std::vector<uint64_t> parse_devices(const std::string& list) {
  std::vector<uint64_t> devices;
  for (const auto& item : split(list == "all" ? "" : list, ",")) {
    const auto number = parse_count(item);
    if (!number)
      throw UsageError(fmt::format("--devices takes numbers such as 0,1 or all, and was given '{}'.", list));
    devices.push_back(*number);
  }
  return devices;
}

void apply(std::string_view flag, const std::string& value, Arguments& arguments) {
  const std::map<std::string_view, bool*> switches{{"--csv", &arguments.csv},
                                                   {"--print-gpu-trace", &arguments.gpu_trace},
                                                   {"--print-api-trace", &arguments.api_trace},
                                                   {"--print-gpu-summary", &arguments.gpu_summary},
                                                   {"--print-api-summary", &arguments.api_summary},
                                                   {"--query-metrics", &arguments.query_metrics},
                                                   {"--query-events", &arguments.query_events},
                                                   {"--version", &arguments.version},
                                                   {"--quiet", &arguments.quiet},
                                                   {"--analysis-metrics", &arguments.analysis},
                                                   {"--help", &arguments.help}};
  const std::map<std::string_view, std::string*> texts{{"--normalized-time-unit", &arguments.time_unit},
                                                       {"--log-file", &arguments.log_file},
                                                       {"--export-profile", &arguments.export_file},
                                                       {"--import-profile", &arguments.import_file},
                                                       {"--profile-api-trace", &arguments.api_calls}};
  Scope& scope = arguments.scopes.back();
  if (switches.contains(flag))
    *switches.at(flag) = true;
  else if (flag == "--metrics")
    add_names(value, "metric", scope.metrics, arguments);
  else if (flag == "--events")
    add_names(value, "event", scope.events, arguments);
  else if (flag == "--kernels")
    arguments.scopes.push_back(parse_scope(value));
  else if (flag == "--replay-mode")
    arguments.options["replay"] = {value == "disabled" ? "none" : value};
  else if (flag == "--profile-from-start")
    arguments.options["profile-from-start"] = {value};
  else if (flag == "--profile-child-processes")
    arguments.options["target-processes"] = {"all"};
  else if (flag == "--print-summary")
    arguments.gpu_summary = arguments.api_summary = true;
  else if (texts.contains(flag))
    *texts.at(flag) = value;
  else if (flag == "--force-overwrite")
    arguments.options["force"] = {"1"};
  else if (flag == "--demangling")
    arguments.demangles = value == "on";
  else if (flag == "--devices")
    arguments.devices = parse_devices(value);
}

// A lone --kernels that comes last is meant for the lists before it.
void settle_scopes(std::vector<Scope>& scopes) {
  if (scopes.size() == 2 && is_empty(scopes[1])) {
    scopes[1].events.swap(scopes[0].events);
    scopes[1].metrics.swap(scopes[0].metrics);
  }
  std::erase_if(scopes, is_empty);
}

// The first N launches of each kernel and shape include each kernel's Nth.
std::string sampling_for(const std::vector<Scope>& scopes) {
  uint64_t last = 1;
  for (const Scope& scope : scopes) {
    if (scope.context || scope.stream || !scope.invocation || !scope.invocation->exact()) return "all";
    last = std::max(last, parse_count(scope.invocation->body()).value_or(0));
  }
  return fmt::format("first:{}", last);
}

void collect_counters(Arguments& arguments) {
  auto& options = arguments.options;
  const auto& scopes = arguments.scopes;
  for (const Scope& scope : scopes) {
    for (const auto* names : {&scope.events, &scope.metrics}) {
      for (const auto& name : *names) add_once(options["metrics"], name);
    }
  }
  options["sample"] = {sampling_for(scopes)};
  arguments.mangled = std::ranges::any_of(
      scopes, [](const Scope& scope) { return scope.name && scope.name->body().find("_Z") <= 1; });
  if (!std::ranges::all_of(scopes, [](const Scope& scope) { return scope.name.has_value(); })) return;
  options["kernel-name-base"] = {arguments.mangled ? "mangled" : "demangled"};
  for (const Scope& scope : scopes) options["kernel"].push_back(scope.name->text());
}

// `explain` picks its own launches, so only a scope's name can choose kernels.
void choose_analysis(Arguments& arguments) {
  for (const Scope& scope : arguments.scopes) {
    if (!is_empty(scope))
      throw UsageError("--analysis-metrics chooses its own metrics. Drop --metrics and --events.");
    if (scope.name) arguments.options["kernel"].push_back(scope.name->text());
    if (scope.name)
      arguments.options["kernel-name-base"] = {scope.name->body().find("_Z") <= 1 ? "mangled" : "demangled"};
  }
}

void choose_collection(Arguments& arguments) {
  if (arguments.analysis) choose_analysis(arguments);
  settle_scopes(arguments.scopes);
  auto& options = arguments.options;
  options.try_emplace("target-processes", std::vector<std::string>{"application-only"});
  if (!arguments.scopes.empty()) {
    collect_counters(arguments);
  } else {
    options["metrics"] = {"none"};
    const bool is_for_later = !arguments.export_file.empty() || arguments.imports() || arguments.analysis;
    if (!arguments.wants_table() && !is_for_later) arguments.gpu_summary = arguments.api_summary = true;
  }
  // A file of times must serve any table that is asked of it later.
  const bool keeps_all = !arguments.export_file.empty() && arguments.scopes.empty() && !arguments.analysis;
  if ((keeps_all || arguments.api_summary || arguments.api_trace) && arguments.api_calls != "none")
    options["api"] = {"1"};
  if (keeps_all) options["trace"] = {"1"};
  if (arguments.api_trace || (arguments.gpu_trace && arguments.scopes.empty())) options["trace"] = {"1"};
}

}  // namespace

Arguments Arguments::parse(const std::vector<std::string>& words) {
  Arguments arguments;
  arguments.scopes.emplace_back();
  auto word = words.begin();
  while (word != words.end() && word->starts_with('-')) {
    const std::string& typed = *word++;
    if (typed == "--") break;
    const size_t equals = typed.find('=');
    const Flag& flag = find_flag(typed.substr(0, equals));
    std::string value;
    if (equals != std::string::npos) {
      if (flag.value.empty()) throw UsageError(fmt::format("{} takes no value.", flag.name));
      value = typed.substr(equals + 1);
    } else if (!flag.value.empty() && word != words.end()) {
      value = *word++;
    }
    if (!flag.value.empty() && !flag.takes(value)) {
      throw UsageError(fmt::format("{} takes {}, and was given '{}'.", flag.name, flag.value, value));
    }
    apply(flag.name, value, arguments);
  }
  arguments.program.assign(word, words.end());
  choose_collection(arguments);
  return arguments;
}

std::string help() {
  std::string text =
      "nvprof's command line and layouts, on today's GPUs. A symlink named nvprof does the same.\n"
      "Usage: warptally nvprof [OPTIONS] PROGRAM [ARGUMENTS]\n\nOptions:\n";
  for (const Flag& flag : kFlags) {
    text += fmt::format("  {}{}{} {}\n      {}\n", flag.letter, flag.letter.empty() ? "" : ", ", flag.name,
                        flag.value, flag.help);
  }
  return text +
         "\nExamples:\n  warptally nvprof ./app\n"
         "  warptally nvprof --kernels ::transpose:1 --metrics gld_efficiency,ipc --csv ./app\n";
}

}  // namespace warptally::cli::nvprof
