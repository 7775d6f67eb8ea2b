#pragma once

#include "collectors/cubin/control_flow.h"

namespace warptally::binary {

// A warp that waits is sampled at the instruction that it cannot start yet. This finds those that hold it up.
class Blame {
 public:
  Blame(std::string_view code, uint32_t architecture);

  // `reason` is CUPTI's, such as `long_scoreboard`. Never empty: most waits are the instruction's own.
  Steps causes(Step waiting, std::string_view reason) const;

 private:
  // Those that set `barrier` since the last wait for it, on any way to `waiting`.
  Steps setters(Step waiting, unsigned barrier) const;

  const ControlFlow flow_;
  std::vector<Steps> before_;
};

}  // namespace warptally::binary
