#include "cli/explain/study.h"

#include "cli/process/rewriter.h"
#include "core/selection/libraries.h"
#include "report/diagnosis/diagnosis.h"
#include "report/views/figures.h"
#include "report/views/row_order.h"

namespace warptally::cli {
namespace {

constexpr size_t kMostKernels = 64;
constexpr size_t kMostSymbolBytes = 100'000;  // they travel in one variable

using KernelAndShape = std::pair<KernelKey, Shape>;

// How one run numbers its twins and its stacks. Another may do so otherwise.
struct Numbering : RecordVisitor {
  void on_launch(const LaunchRecord& launch) override { add(launch.names); }
  void on_kernel(const KernelRecord& kernel) override { add(kernel.names); }
  void on_site(const SiteRecord& record) override {
    site_ids[sites[record.id] = {key_of(record), record.site}] = record.id;
  }
  void on_end(const EndRecord& end) override { launches = end.launches; }
  void add(const Names& names) { twins[std::string(names.mangled)][names.twin] = names.code; }

  // This run's key for a kernel of `other`, if it ran here too.
  std::optional<KernelKey> own(const KernelKey& key, const Numbering& other) const {
    const auto ours = twins.find(key.mangled), theirs = other.twins.find(key.mangled);
    if (ours == twins.end() || theirs == other.twins.end() || !theirs->second.contains(key.twin)) return {};
    const bool is_alone = ours->second.size() == 1 && theirs->second.size() == 1;
    for (const auto& [twin, code] : ours->second) {
      if (is_alone || code == theirs->second.at(key.twin)) return KernelKey{key.mangled, twin};
    }
    return {};
  }
  std::optional<uint64_t> own_site(uint64_t id, const Numbering& other) const {
    const auto site = other.sites.find(id);
    const auto kernel = site != other.sites.end() ? own(site->second.first, other) : std::nullopt;
    const auto found = kernel ? site_ids.find({*kernel, site->second.second}) : site_ids.end();
    return found != site_ids.end() ? std::optional(found->second) : std::nullopt;
  }

  uint64_t launches = 0;
  std::map<std::string, std::map<uint64_t, Code>> twins;  // by symbol
  std::map<uint64_t, std::pair<KernelKey, CallSite>> sites;
  std::map<std::pair<KernelKey, CallSite>, uint64_t> site_ids;
};

// Passes on no more launches of a shape than the first run made.
class StudyCopier : public RecordVisitor {
 public:
  StudyCopier(RecordFormat& to, std::optional<uint64_t> rank, std::map<KernelAndShape, uint64_t>& room,
              const Numbering& first, const Numbering& second)
      : to_(to), rank_(rank), room_(room), first_(first), second_(second) {}

  void on_run(const RunRecord& run) override { is_same_rank_ = run.rank == rank_; }
  void on_launch(const LaunchRecord& launch) override {
    const auto kernel = first_.own(key_of(launch.names), second_);
    if (!is_same_rank_ || !launch.measured || !launch.lines || !kernel) return;
    uint64_t& room = room_.try_emplace({*kernel, launch.shape}, 1).first->second;
    if (room == 0) return;
    --room;
    LaunchRecord study = launch;
    study.names.twin = kernel->twin;
    study.names.code = first_.twins.at(kernel->mangled).at(kernel->twin);
    if (first_.launches != second_.launches) study.caveats |= caveat::other_work;
    study.site = launch.site ? first_.own_site(*launch.site, second_) : std::nullopt;
    to_.on_study(study);
  }
  void on_source(const SourceRecord& source) override {
    if (is_same_rank_) to_.on_source(source);
  }

 private:
  RecordFormat& to_;
  const std::optional<uint64_t> rank_;
  std::map<KernelAndShape, uint64_t>& room_;
  const Numbering &first_, &second_;
  bool is_same_rank_ = false;
};

class StudyAdder : public Rewriter {
 public:
  explicit StudyAdder(const report::Paths& studies) : studies_(studies) {}

  void on_run(const RunRecord& first) override {
    RunRecord run = first;
    run.explained = true;
    if (!studies_.empty()) run.runs = 2;
    rank_ = run.rank;
    Rewriter::on_run(run);
  }
  void on_kernel(const KernelRecord& kernel) override {
    first_.on_kernel(kernel);
    Rewriter::on_kernel(kernel);
  }
  void on_shape(const ShapeRecord& shape) override {
    launches_[{key_of(shape), shape.shape}] = shape.launches;
    Rewriter::on_shape(shape);
  }
  void on_site(const SiteRecord& record) override {
    first_.on_site(record);
    Rewriter::on_site(record);
  }
  void on_end(const EndRecord& end) override { first_.on_end(end_.emplace(end)); }
  void after_process() override {
    for (const auto& file : studies_) {
      Numbering second;
      report::read_records(file, second, report::OnDamage::Skip);
      StudyCopier copier(*this, rank_, launches_, first_, second);
      report::read_records(file, copier, report::OnDamage::Skip);
    }
    if (end_) Rewriter::on_end(*end_);
    Rewriter::after_process();
  }

 private:
  const report::Paths& studies_;
  std::optional<uint64_t> rank_;
  std::map<KernelAndShape, uint64_t> launches_;
  Numbering first_;
  std::optional<EndRecord> end_;
};

}  // namespace

StudyPlan plan_study(const report::Profile& profile) {
  StudyPlan plan;
  size_t bytes = 0;
  for (const report::Row* row : report::ordered_rows(profile, {"time"})) {
    // Lines tell nothing of these, and the first are the dearest to patch.
    const auto& diagnosis = report::diagnose(profile, *row);
    if (row->tally.studied != 0 || diagnosis.bound == "tensor" || diagnosis.bound == "launch" ||
        library_of(row->name->mangled) == Library::Communication)
      continue;
    bytes += row->name->mangled.size() + sizeof "exact:";
    if (plan.symbols.size() == kMostKernels || bytes > kMostSymbolBytes) break;
    plan.symbols.push_back(row->name->mangled);
    plan.first_launches_ns += report::mean_time(row->tally).number_or(0);
  }
  return plan;
}

void add_studies(const report::Paths& files, const report::Paths& studies) {
  for (const auto& file : files) StudyAdder(studies).rewrite(file);
}

}  // namespace warptally::cli
