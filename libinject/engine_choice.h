#pragma once

#include "collectors/engine.h"

namespace warptally {

struct StartedEngine {
  EngineKind kind = EngineKind::Counters;
  Engine* engine = nullptr;  // null where none could start; the recorder has been told why
};

// The two engines exclude each other for the life of a process, so the choice is made before either
// subscribes.
StartedEngine start_engine(const Pipeline& pipeline);

}  // namespace warptally
