#pragma once

#include <chrono>
#include <stdexcept>

#include "collectors/launch/pipeline.h"
#include "core/support/reasons.h"

namespace warptally {

// A way to measure launches. It follows the program from its construction, records in the phase Recording,
// and hands its results to the pipeline. No call blocks without a bound.
class Engine {
 public:
  virtual ~Engine() = default;

  // For how long it has held launches up, to set up for their devices. It grows while that is under way.
  virtual std::chrono::nanoseconds set_up_time() const = 0;

  virtual std::chrono::milliseconds poll_interval() const = 0;
  // From a background thread: hands over what is ready.
  virtual void poll() = 0;
  // Recording has begun, or the program has started or stopped profiling.
  virtual void follow_switch() {}
  // Hands over all that has finished. False if something has not.
  virtual bool flush() = 0;

  // Once recording is over: waits a while for the kernels that are left, and hands over all the rest.
  enum class Ending { OfCollection, OfProcess };
  virtual void complete(Ending ending) = 0;
  enum class Departure {
    NotYet,  // the program's work is in the way: ask again
    Bound,   // NVIDIA's libraries can still reach it, so neither it nor its pipeline may ever be destroyed
    Free
  };
  // After complete(), in a process that goes on: lets go of what it holds on the GPU.
  virtual Departure leave() = 0;
};

// The engine cannot run in this process.
class EngineUnavailable : public std::runtime_error {
 public:
  EngineUnavailable(Reason code, const std::string& detail) : runtime_error(detail), code_(code) {}
  Notice notice() const { return explain(code_, what()); }

 private:
  Reason code_;
};

}  // namespace warptally
