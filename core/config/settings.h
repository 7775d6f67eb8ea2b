#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/config/engine_kind.h"
#include "core/config/options.h"
#include "core/config/pattern.h"
#include "core/metrics/request.h"
#include "core/selection/kernel_name.h"

namespace warptally {

struct SamplePolicy {
  enum Kind { Auto, All, First, Every };
  Kind kind = Auto;
  uint64_t n = 0;

  std::string text() const;
};

enum class Replay { Auto, None, Kernel, Application };

// Every option, parsed once.
struct Settings {
  std::string output;
  bool force = false;
  std::map<std::string, std::string> labels;
  bool trace = false;
  std::string log_level;

  MetricRequest metrics;
  bool lines = false;
  bool sites = false;
  bool api = false;

  std::vector<Pattern> kernels;
  std::vector<Pattern> excluded;
  NameBase name_base = NameBase::Function;
  std::vector<Pattern> nvtx_included;
  std::vector<Pattern> nvtx_excluded;
  bool nvtx_any_thread = false;
  uint64_t launch_skip = 0;
  uint64_t launch_count = std::numeric_limits<uint64_t>::max();
  bool profile_from_start = true;
  double delay_seconds = 0;
  std::optional<double> duration_seconds;
  bool dormant = false;
  bool children = true;
  SamplePolicy sample;
  double overhead_percent = 2;
  uint64_t seed = 0;

  EngineKind engine = EngineKind::Auto;
  std::vector<Pattern> never_waits;
  Replay replay = Replay::Auto;
  std::optional<uint64_t> replay_limit;  // in bytes
  std::string cupti_library;
  std::string sanitizer_library;

  // Whether every launch of the process is recorded.
  bool selects_everything() const;

  // Each bad value adds a problem and leaves its option at the default.
  static Settings parse(const OptionValues& values, std::vector<std::string>& problems);
};

}  // namespace warptally
