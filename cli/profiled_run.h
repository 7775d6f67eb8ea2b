#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "core/settings.h"

namespace warptally::cli {

// The collection options as flags of a command. It must outlive the flags that it adds.
class CollectionFlags {
 public:
  // Adds every option but those named in `left_out`.
  void add_to(Command& command, const std::vector<std::string>& left_out = {});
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
};

struct RunResult {
  int exit_code = 0;  // meaningful where signal is 0
  int signal = 0;
  bool timed_out = false;
  double wall_seconds = 0;
  std::vector<std::filesystem::path> files;  // the record file of each CUDA process
};

// Throws UsageError, with every cause, unless the options are sound and the output can be written.
Settings check_options(const OptionValues& options);

// Runs the program and waits for it, passing on signals sent to us. Several threads may each run one.
// Throws UsageError if the program cannot be started.
RunResult run_profiled(const ProfiledRun& run);

// The program's exit status, to return from a command. If a signal ended the program, it ends us too.
int exit_like(const RunResult& result);

}  // namespace warptally::cli
