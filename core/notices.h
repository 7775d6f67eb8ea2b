#pragma once

#include <string>
#include <string_view>

namespace warptally {

// Something that could not be done, and what to do about it.
struct Notice {
  const char* code;
  std::string message;
};

// What a code means and its remedy, after `detail`. The library and `doctor` say the same.
Notice explain(const char* code, std::string_view detail = {});

bool is_explained(std::string_view code);

}  // namespace warptally
