#pragma once

#include <map>
#include <optional>
#include <ostream>

#include "core/records/record_format.h"
#include "report/model/reader.h"

namespace warptally::cli {

// How one process numbers its twins and its stacks. That of another run may do so otherwise.
class Numbering : RecordVisitor {
 public:
  explicit Numbering(const std::filesystem::path& file);

  // This process's key for a kernel of `other`, if it ran here too.
  std::optional<KernelKey> own(const KernelKey& key, const Numbering& other) const;
  std::optional<uint64_t> own_site(uint64_t id, const Numbering& other) const;
  Code code_of(const KernelKey& key) const { return twins_.at(key.mangled).at(key.twin); }
  bool has_other_work(const Numbering& other) const { return launches_ != other.launches_; }

 private:
  void on_launch(const LaunchRecord& launch) override { add(launch.names); }
  void on_kernel(const KernelRecord& kernel) override { add(kernel.names); }
  void on_site(const SiteRecord& record) override;
  void on_end(const EndRecord& end) override { launches_ = end.launches; }
  void add(const Names& names) { twins_[std::string(names.mangled)][names.twin] = names.code; }

  uint64_t launches_ = 0;
  std::map<std::string, std::map<uint64_t, Code>> twins_;  // by symbol
  std::map<uint64_t, std::pair<KernelKey, CallSite>> sites_;
  std::map<std::pair<KernelKey, CallSite>, uint64_t> site_ids_;
};

// Brings what was learnt later, mostly in further runs of the program, into a file of its first run. That is
// replaced, whole or not at all, by its records as a subclass passes them on.
class Merger : public RecordFormat {
 public:
  void merge_into(const std::filesystem::path& file);

  void on_run(const RunRecord& first) override;
  void on_launch(const LaunchRecord& launch) override;
  void on_end(const EndRecord& end) final { end_ = end; }
  void after_process() final;

 protected:
  explicit Merger(size_t further_runs) : further_runs_(further_runs) {}

  // Writes the records that the file lacks, ahead of its end, if it has one.
  virtual void add_records(std::optional<EndRecord>& /*end*/) {}

 private:
  void flush();

  const size_t further_runs_;
  std::ostream* out_ = nullptr;
  std::optional<EndRecord> end_;
};

}  // namespace warptally::cli
