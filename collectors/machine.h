#pragma once

// What can be learnt about the counters before CUDA has started, and without touching CUPTI: once CUPTI has
// been initialised, the Sanitizer API no longer works in that process.

#include <filesystem>
#include <optional>
#include <string>

#include "core/notices.h"

namespace warptally {

// The driver keeps the counters for administrators, and this process is not one.
bool counters_are_restricted();
bool mps_is_running();
struct GpuUse {
  unsigned gpus = 0;
  unsigned processes = 0;  // that compute on any of them
};

// Through NVML. None where NVML cannot tell.
std::optional<GpuUse> gpu_use();
bool dcgm_is_running();

// Why no GPU's counters can be had. Where another process may hold them, it asks `command doctor --counters`.
std::optional<Notice> counters_obstacle(const std::filesystem::path& command);

}  // namespace warptally
