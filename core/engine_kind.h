#pragma once

namespace warptally {

enum class EngineKind { Auto, Counters, Instrument };

constexpr const char* name_of(EngineKind kind) {
  return kind == EngineKind::Auto ? "auto" : kind == EngineKind::Counters ? "counters" : "instrument";
}

}  // namespace warptally
