#include "cli/process/merger.h"

#include "cli/commands/whole_file.h"

namespace warptally::cli {

Numbering::Numbering(const std::filesystem::path& file) {
  report::read_records(file, *this, report::OnDamage::Skip);
}

void Numbering::on_site(const SiteRecord& record) {
  site_ids_[sites_[record.id] = {key_of(record), record.site}] = record.id;
}

std::optional<KernelKey> Numbering::own(const KernelKey& key, const Numbering& other) const {
  const auto ours = twins_.find(key.mangled), theirs = other.twins_.find(key.mangled);
  if (ours == twins_.end() || theirs == other.twins_.end() || !theirs->second.contains(key.twin)) return {};
  const bool is_alone = ours->second.size() == 1 && theirs->second.size() == 1;
  for (const auto& [twin, code] : ours->second) {
    if (is_alone || code == theirs->second.at(key.twin)) return KernelKey{key.mangled, twin};
  }
  return {};
}

std::optional<uint64_t> Numbering::own_site(uint64_t id, const Numbering& other) const {
  const auto site = other.sites_.find(id);
  const auto kernel = site != other.sites_.end() ? own(site->second.first, other) : std::nullopt;
  const auto found = kernel ? site_ids_.find({*kernel, site->second.second}) : site_ids_.end();
  return found != site_ids_.end() ? std::optional(found->second) : std::nullopt;
}

void Merger::merge_into(const std::filesystem::path& file) {
  write_whole(file, [&](std::ostream& out) {
    out_ = &out;
    report::read_records(file, *this);
  });
}

void Merger::on_run(const RunRecord& first) {
  RunRecord run = first;
  if (further_runs_ != 0) run.runs = 1 + further_runs_;
  RecordFormat::on_run(run);
}

void Merger::on_launch(const LaunchRecord& launch) {
  RecordFormat::on_launch(launch);
  flush();
}

void Merger::after_process() {
  add_records(end_);
  if (end_) RecordFormat::on_end(*end_);
  flush();
}

void Merger::flush() {
  *out_ << text();
  text().clear();
}

}  // namespace warptally::cli
