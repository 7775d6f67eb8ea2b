// A test program is a set of named scenarios: `program NAME[=ARGUMENT]...` runs those named, in order.
// What a scenario prints on stdout is its result, and must not depend on whether it is profiled.
#pragma once

#include <map>
#include <string>

using Scenario = void (*)(const std::string& argument);

std::map<std::string, Scenario>& scenarios();

#define SCENARIO(name)                                                                    \
  static void name##_scenario(const std::string& argument);                               \
  static const bool name##_is_known = scenarios().emplace(#name, name##_scenario).second; \
  static void name##_scenario([[maybe_unused]] const std::string& argument)
