#include "collectors/instrument/fork_guard.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>

#include "core/text.h"

namespace warptally::instrument {
namespace {

void replace_driver_descriptors() {
  const int error_number = errno;
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (DIR* descriptors = opendir("/proc/self/fd")) {
    while (const dirent* entry = readdir(descriptors)) {
      char target[32] = {};
      const auto number = parse_count(entry->d_name);
      if (number && readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
          std::string_view(target).starts_with("/dev/nvidia")) {
        dup3(nothing, static_cast<int>(*number), O_CLOEXEC);
      }
    }
    closedir(descriptors);
  }
  close(nothing);
  errno = error_number;
}

}  // namespace

void cut_forked_children_off() { pthread_atfork(nullptr, nullptr, replace_driver_descriptors); }

}  // namespace warptally::instrument
