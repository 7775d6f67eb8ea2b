#include "scenario.h"

#include <cstdio>

std::map<std::string, Scenario>& scenarios() {
  static std::map<std::string, Scenario> known;
  return known;
}

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const size_t equals = word.find('=');
    const auto found = scenarios().find(word.substr(0, equals));
    if (found == scenarios().end()) {
      std::fprintf(stderr, "%s is not a scenario\n", argv[i]);
      return 2;
    }
    found->second(equals == std::string::npos ? "" : word.substr(equals + 1));
  }
}
