#pragma once

#include <set>
#include <string>
#include <string_view>

// What the text of one line of CUDA or Triton shows. It only ever backs what was measured on that line.
namespace warptally::report {

// The elements that it names, such as `x[i+1]` or the address in `tl.load(x+i)`, without spaces.
std::set<std::string> elements_in(std::string_view text);

// The first function that it calls of those that have a faster, less precise form. Empty if there is none.
std::string_view precise_function_in(std::string_view text);

bool divides(std::string_view text);

}  // namespace warptally::report
