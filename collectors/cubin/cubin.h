#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace warptally::binary {

// A place in a cubin's code. Each kernel has a section of its own, whose addresses start at 0.
struct CodeAddress {
  uint32_t section = 0;
  uint64_t offset = 0;

  auto operator<=>(const CodeAddress&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct CubinFunction {
  std::string_view symbol;
  CodeAddress start;
  uint64_t size = 0;
  bool is_kernel = false;
  std::string_view code;
};

// Code that names a function, as a call does.
struct Reference {
  CodeAddress from;
  uint32_t section = 0;  // of the function; 0 where another module defines it
  std::string_view symbol;
};

// A cubin's code, and the parts that say where it came from. They point into its bytes.
struct Cubin {
  // Throws DamagedCubin.
  explicit Cubin(std::string_view bytes);

  uint32_t architecture = 0;  // 90 for sm_90
  std::vector<CubinFunction> functions;
  std::vector<Reference> references;
  std::vector<uint32_t> printing;    // the sections that call printf
  std::vector<uint32_t> allocating;  // or malloc() or free()
  bool has_managed_data = false;
  bool is_debug_build = false;
  std::string_view debug_line;  // empty without line information
  // The addresses in `debug_line`, by the position of each, with their relocations applied.
  std::unordered_map<const char*, CodeAddress> addresses;
};

}  // namespace warptally::binary
