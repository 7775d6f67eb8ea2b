#include "cli/process/further_runs.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/config/output_path.h"

namespace warptally::cli {

std::optional<off_t> input_position() {
  const off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
  return position >= 0 ? std::optional(position) : std::nullopt;
}

bool input_is_piped() {
  struct stat input {};
  return fstat(STDIN_FILENO, &input) == 0 && (S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode));
}

RunResult FurtherRuns::run(ProfiledRun next) {
  next.options.erase("api");  // the first run's calls stand
  next.options["output"] = {fmt::format("{}/{}.%h.%p", literal_output_pattern(folder()), ++runs_)};
  if (input_ && !next.unattended) lseek(STDIN_FILENO, *input_, SEEK_SET);
  return run_profiled(next);
}

}  // namespace warptally::cli
