#pragma once

#include <string>
#include <string_view>

#include "core/metrics/plan.h"

namespace warptally::report {

// The reason as a string that lives as long as the program, for Value::missing. Newer releases' reasons too.
const char* lasting_reason(std::string_view reason);

// Why a value is unknown, and what to do about it.
std::string explain_reason(std::string_view reason);

inline Value unknown(const char* reason) { return {0, reason}; }
inline bool known(const Value& value) { return value.missing == nullptr; }
inline bool lacks(const Value& value, std::string_view reason) {
  return !known(value) && value.missing == reason;
}

}  // namespace warptally::report
