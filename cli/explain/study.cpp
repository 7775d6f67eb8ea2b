#include "cli/explain/study.h"

#include "cli/process/merger.h"
#include "core/selection/libraries.h"
#include "report/diagnosis/diagnosis.h"
#include "report/views/figures.h"
#include "report/views/row_order.h"

namespace warptally::cli {
namespace {

constexpr size_t kMostKernels = 64;
constexpr size_t kMostSymbolBytes = 100'000;  // they travel in one variable

using KernelAndShape = std::pair<KernelKey, Shape>;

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
    study.names.code = first_.code_of(*kernel);
    if (first_.has_other_work(second_)) study.caveats |= caveat::other_work;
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

class StudyAdder : public Merger {
 public:
  StudyAdder(const std::filesystem::path& file, const report::Paths& studies)
      : Merger(studies.empty() ? 0 : 1), file_(file), studies_(studies) {}

  void on_run(const RunRecord& first) override {
    RunRecord run = first;
    run.explained = true;
    rank_ = run.rank;
    Merger::on_run(run);
  }
  void on_shape(const ShapeRecord& shape) override {
    launches_[{key_of(shape), shape.shape}] = shape.launches;
    Merger::on_shape(shape);
  }

 private:
  void add_records(std::optional<EndRecord>& /*end*/) override {
    if (studies_.empty()) return;
    const Numbering first(file_);
    for (const auto& file : studies_) {
      const Numbering second(file);
      StudyCopier copier(*this, rank_, launches_, first, second);
      report::read_records(file, copier, report::OnDamage::Skip);
    }
  }

  const std::filesystem::path& file_;
  const report::Paths& studies_;
  std::optional<uint64_t> rank_;
  std::map<KernelAndShape, uint64_t> launches_;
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
  for (const auto& file : files) StudyAdder(file, studies).merge_into(file);
}

}  // namespace warptally::cli
