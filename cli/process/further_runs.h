#pragma once

#include <sys/types.h>

#include "cli/process/profiled_run.h"
#include "cli/process/scratch_folder.h"

namespace warptally::cli {

// Where our standard input stands, if it can be read again from there. Take it before a program's first run.
std::optional<off_t> input_position();

// Whether what a program reads of our standard input is lost to a further run, and could not be typed again.
bool input_is_piped();

// The runs of a program after its first. Their records last as long as this object, in a hidden folder.
class FurtherRuns {
 public:
  // The folder lies beside `first_file`, where the program is known to be able to write.
  explicit FurtherRuns(const std::filesystem::path& first_file, std::optional<off_t> input = {})
      : scratch_(first_file.parent_path()), input_(input) {}

  const std::filesystem::path& folder() const { return scratch_.path(); }

  // As run_profiled(), with the input that the first run had.
  RunResult run(ProfiledRun next);

 private:
  const ScratchFolder scratch_;
  const std::optional<off_t> input_;
  size_t runs_ = 1;
};

}  // namespace warptally::cli
