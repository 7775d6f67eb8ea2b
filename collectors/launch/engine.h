#pragma once

#include <chrono>
#include <stdexcept>

#include "collectors/launch/pipeline.h"
#include "core/support/reasons.h"

namespace warptally {

// A way to measure launches. It hands its results to the pipeline.
// No call blocks without a bound.
class Engine {
 public:
  virtual ~Engine() = default;

  // The first time, after pause() or after end(). Throws EngineUnavailable. What the program did while the
  // engine was ended stays unseen, so it must not have a capture under way.
  virtual void start() = 0;
  // It still follows the program, and records nothing.
  virtual void pause() = 0;
  enum class Ended {
    NotYet,  // the program's work is in the way: ask again
    Bound,   // NVIDIA's libraries can still reach it, so neither it nor its pipeline may ever be destroyed
    Free
  };
  // Hands over all results, and lets go of what it holds on the GPU.
  virtual Ended end() = 0;

  // For how long it has held launches up, to set up for their devices. It grows while that is under way.
  virtual std::chrono::nanoseconds set_up_time() const = 0;

  virtual std::chrono::milliseconds poll_interval() const = 0;
  // From a background thread: hands over what is ready.
  virtual void poll() = 0;
  // The program has started or stopped profiling.
  virtual void follow_switch() {}
  // Hands over all that has finished. False if something has not.
  virtual bool flush() = 0;
  // The process is ending: hands over the rest, and ignores the program from then on.
  virtual void finish() = 0;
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
