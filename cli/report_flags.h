#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "cli/command.h"
#include "report/profile.h"

// What `report`, `diff` and `check` share.
namespace warptally::cli {

// Which launches to read, and how to group them. It must outlive the flags that it adds.
class ReadingFlags {
 public:
  void add_to(Command& command);
  report::Grouping grouping() const;
  report::Selection selection() const;
  // Reads the records, and prints their warnings and notices on stderr.
  report::Profile load(const std::vector<std::string>& paths, const report::Grouping& grouping) const;

 private:
  std::vector<std::string> groups_, kernels_, excluded_, ranges_;
  std::string name_base_;
  bool skip_damaged_ = false;
};

void warn(const std::string& message);

// Throws UsageError unless the profile comes from at least one record file.
void require_records(const report::Profile& profile, const std::vector<std::string>& paths);

// The value of a flag, which must be a number that is not negative. Throws UsageError.
double number_flag(std::string_view flag, const std::string& value);
size_t count_flag(std::string_view flag, const std::string& value);

// The format that is named, else the one that the output file's extension implies, else "table".
std::string output_format(const std::string& format, const std::string& output);

// Calls `write` with the file, or with stdout if the path is empty. Throws UsageError if it cannot be
// written, and before it would replace records.
void write_output(const std::string& path, const std::function<void(std::ostream&)>& write);

}  // namespace warptally::cli
