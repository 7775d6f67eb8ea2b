#pragma once

#include <gtest/gtest.h>

#include <fstream>
#include <iterator>

namespace warptally {

// One of those that cubins/CMakeLists.txt builds.
inline std::vector<char> read_cubin(const std::string& name) {
  std::ifstream file(WARPTALLY_BINARY_DIR "/tests/unit/collectors/cubins/" + name + ".cubin",
                     std::ios::binary);
  EXPECT_TRUE(file) << name;
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace warptally
