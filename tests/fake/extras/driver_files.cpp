// Preloaded, it shows the files under FAKE_ROOT=FOLDER in the place of those of /proc, to a std::ifstream.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

extern "C" FILE* fopen64(const char* path, const char* mode) {
  static auto* const next = reinterpret_cast<decltype(fopen64)*>(dlsym(RTLD_NEXT, "fopen64"));
  const char* root = std::getenv("FAKE_ROOT");
  const std::string stand_in = root != nullptr ? root + std::string(path) : "";
  return next(access(stand_in.c_str(), R_OK) == 0 ? stand_in.c_str() : path, mode);
}
