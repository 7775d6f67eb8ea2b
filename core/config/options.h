#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warptally {

// One collection option. The same row gives the flag, the variable and the help.
struct Option {
  enum Kind { Switch, Single, Repeated };

  std::string_view name;
  char letter;
  Kind kind;
  std::string_view value_name;
  std::string_view fallback;
  std::string_view choices;  // separated by '|'; empty where the value is free
  std::string_view group;
  std::string_view help;

  std::string variable() const;
};

std::span<const Option> options();

// Values as typed, by option name. A variable holds a repeated option's values on separate lines.
using OptionValues = std::map<std::string, std::vector<std::string>, std::less<>>;

// The options that WARPTALLY_ variables set. Each variable that is no option adds a problem.
OptionValues options_from_environment(const char* const* environment, std::vector<std::string>& problems);

// How `warptally run` and the library find each other. These are not options.
// Each process appends its record file's path to the manifest.
inline constexpr const char* kManifestVariable = "WARPTALLY_INTERNAL_MANIFEST";
inline constexpr const char* kCountsVariable = "_WARPTALLY_COUNTS";          // SharedCounts::address()
inline constexpr const char* kParentVariable = "WARPTALLY_INTERNAL_PARENT";  // the pid of `run`

}  // namespace warptally
