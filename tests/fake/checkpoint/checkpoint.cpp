// CUPTI's checkpoints. A kernel's only effect on device memory is to add to its count of runs.

#include <cupti_checkpoint.h>

#include "tests/fake/gpu/observer.h"
#include "tests/fake/gpu/timeline.h"

using namespace fake;
using NV::Cupti::Checkpoint::CUpti_Checkpoint;

namespace {

struct Saver : Observer {
  const CUpti_Checkpoint* saved = nullptr;
  std::vector<std::atomic<uint64_t>*> runs_since;

  void on_submitting(Task& task, const Stream&) override {
    if (saved == nullptr || task.work.runs == nullptr) return;
    task.effects.emplace_back([this](const Task& done) { runs_since.push_back(done.work.runs); });
  }
};

Saver& saver_of(const CUpti_Checkpoint* handle, const CUpti_Checkpoint* expected) {
  const auto context = machine().contexts.find(handle->ctx);
  require(handle->structSize == sizeof *handle && context != nullptr, CUPTI_ERROR_INVALID_PARAMETER);
  require(observing<Saver>().saved == expected, CUPTI_ERROR_INVALID_OPERATION);
  wait_for(marks_of(*context), "a checkpoint");
  return observing<Saver>();
}

}  // namespace

namespace NV::Cupti::Checkpoint {

CUptiResult cuptiCheckpointSave(CUpti_Checkpoint* const handle) {
  return TOOL_CALL(CUptiResult) {
    if (free_memory() < total_memory() / 2) die("a checkpoint saves the memory through the host");
    saver_of(handle, nullptr).saved = handle;
  };
}

CUptiResult cuptiCheckpointRestore(CUpti_Checkpoint* const handle) {
  return TOOL_CALL(CUptiResult) {
    for (auto* runs : std::exchange(saver_of(handle, handle).runs_since, {})) --*runs;
  };
}

CUptiResult cuptiCheckpointFree(CUpti_Checkpoint* const handle) {
  return TOOL_CALL(CUptiResult) {
    Saver& saver = saver_of(handle, handle);
    saver.saved = nullptr;
    saver.runs_since.clear();
  };
}

}  // namespace NV::Cupti::Checkpoint
