#include "tests/fake/gpu/counter_lock.h"

#include <fcntl.h>

#include "tests/fake/gpu/calls.h"

namespace fake {
namespace {

bool control(int command, flock& lock) {
  static const int file = open(setting("FAKE_COUNTER_LOCK").data(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  return file < 0 || fcntl(file, command, &lock) == 0;
}

}  // namespace

int counter_holder() {
  flock lock{.l_type = F_WRLCK};
  control(F_GETLK, lock);
  return lock.l_pid;
}

bool take_counters() {
  flock lock{.l_type = F_WRLCK};
  return control(F_SETLK, lock);
}

void release_counters() {
  flock lock{.l_type = F_UNLCK};
  control(F_SETLK, lock);
}

}  // namespace fake
