#pragma once

#include "collectors/cupti/plan.h"
#include "collectors/cupti/session.h"
#include "collectors/launch/watching_engine.h"
#include "core/support/stopwatch.h"

namespace warptally::cupti {

class Counters;
class TraceProbe;

// Where the time went.
struct Costs {
  Stopwatch::Total set_up, draining, launching, switching, reading, scanning;
};

// What the parts of one engine share. It owns them, and each part inherits their names.
struct Shared {
  const Api& api_;
  const Session& session_;
  const Driver& driver_;
  const Pipeline& pipeline_;
  const Plan& plan_;
  Costs& costs_;
  Counters& counters_;
  TraceProbe& trace_;
};

// One way to look at a launch. Exactly one probe has each launch, from begin() to end(), and hands over its
// result. All but the trace have the GPU to themselves meanwhile: every call to them needs the launch gate's
// lock, and begin() also a closed gate and a drained context.
class Probe : public LaunchGate::Resident, protected Shared {
 public:
  struct Facts {
    // Else a call into CUPTI waits for the whole context, however long, and invalidates any capture in it.
    bool can_be_given_up;
    bool needs_profiler;
    uint64_t later_cost_ns = 0;  // of each launch, beside the time from begin() to end()
  };

  Probe(const Shared& shared, Facts its_facts) : Shared(shared), facts(its_facts) {}
  virtual ~Probe() = default;

  // Why it cannot take the launch, as far as that shows without waiting for the GPU.
  virtual Reason obstacle(const LaunchCall& /*call*/) { return why::none; }
  // Returns why it cannot take the launch after all.
  virtual Reason begin(LaunchCall& call) = 0;
  virtual void end(LaunchCall& call, bool launched) = 0;
  // After end(), for work that is not part of the launch's price.
  virtual void follow_up(LaunchCall& /*call*/) {}
  // Whether end() has left it switched on for the next launch, until make_way().
  virtual bool is_on() const { return false; }
  // Lets go of the GPU's counters. False if it cannot now.
  virtual bool release() { return true; }

  const Facts facts;
};

}  // namespace warptally::cupti
