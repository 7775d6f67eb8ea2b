// A CUDA program that does what its script says: `host SCRIPT`.

#include <fstream>

#include "tests/fake/gpu/calls.h"
#include "tests/fake/host/script.h"

int main(int count, char** arguments) {
  std::ifstream file(count == 2 ? arguments[1] : "");
  if (!file) return 2;
  // Threads may still be running it during the exit.
  auto& script = fake::immortal<std::vector<host::Statement>>();
  script = host::parse(file);
  host::run(script);
}
