#include "libinject/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "core/support/text.h"

namespace warptally {

Host& Host::get() {
  static Host* const process = [] {
    std::vector<std::string> found;
    OptionValues values = options_from_environment(environ, found);
    Settings parsed = Settings::parse(values, found);
    auto* made = new Host{std::move(values), std::move(found), std::move(parsed)};
    const auto unlock = [] { get().ranges.fork_lock().unlock(); };
    pthread_atfork([] { get().ranges.fork_lock().lock(); }, unlock, unlock);
    return made;
  }();
  return *process;
}

const std::filesystem::path& library_path() {
  static const auto* const path = [] {
    Dl_info info{};
    dladdr(reinterpret_cast<void*>(&library_path), &info);
    return new std::filesystem::path(std::filesystem::canonical(info.dli_fname));
  }();
  return *path;
}

const std::filesystem::path& start_directory() {
  std::error_code no_directory;
  static const auto* const path = new std::filesystem::path(std::filesystem::current_path(no_directory));
  return *path;
}

}  // namespace warptally
