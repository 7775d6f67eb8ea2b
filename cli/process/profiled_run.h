#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands/command.h"
#include "core/config/settings.h"
#include "core/support/error.h"

namespace warptally::cli {

// The collection options as flags of a command. It must outlive the flags that it adds.
class CollectionFlags {
 public:
  // Adds every option but those named in `left_out`. The help shows `defaults` in place of the usual ones.
  void add_to(Command& command, const std::vector<std::string>& left_out = {},
              const OptionValues& defaults = {});
  // The environment's values, overridden by the flags given. Throws UsageError for a misspelt variable.
  OptionValues values() const;

 private:
  std::map<std::string, bool> switches_;
  std::map<std::string, std::string> singles_;
  OptionValues lists_;
};

// One run of a program with the library inside it.
struct ProfiledRun {
  std::vector<std::string> program;
  OptionValues options;
  std::map<std::string, std::string> variables = {};  // more environment variables
  std::filesystem::path log = {};                     // if set, takes the program's stdout and stderr
  // If set, the program gets a process group of its own, which is killed at the limit.
  std::optional<std::chrono::duration<double>> time_limit = {};
  // The program reads /dev/null, and nothing in its process group outlives it or us.
  bool unattended = false;
};

struct RunResult {
  int exit_code = 0;  // meaningful where signal is 0
  int signal = 0;
  bool timed_out = false;
  double wall_seconds = 0;
  std::vector<std::filesystem::path> files;  // the record file of each CUDA process
  int stop_signal = 0;  // SIGINT, SIGTERM or the like, if one was sent to us: start no further run

  bool is_interrupted() const { return stop_signal != 0 || timed_out; }
  bool has_failed() const { return exit_code != 0 || signal != 0; }
  std::string ending() const {
    return signal != 0 ? "signal " + std::to_string(signal) : "status " + std::to_string(exit_code);
  }
};

class StartError : public UsageError {
 public:
  StartError(const std::string& message, int exit_status) : UsageError(message), status(exit_status) {}
  int status;  // as from a shell: 127 if the program was not found, else 126
};

inline constexpr size_t kMostConcurrentRuns = 256;

// Throws UsageError, with every cause, unless the options are sound and the output can be written.
Settings check_options(const OptionValues& options);

// For a process whose working directory is not ours, or may change.
OptionValues with_absolute_paths(OptionValues values);

// Runs the program and waits for it, passing on signals sent to us. Several threads may each run one.
// Throws StartError if the program cannot be started.
RunResult run_profiled(const ProfiledRun& run);

// The program's exit status, to return from a command. If a signal ended the program, it ends us too.
int exit_like(const RunResult& result);

}  // namespace warptally::cli
