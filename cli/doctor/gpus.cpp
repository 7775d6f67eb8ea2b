#include "cli/doctor/gpus.h"

namespace warptally::cli::doctor {

std::vector<CUdevice> visible_gpus(const Driver& driver) {
  DRIVER_CALL(driver, cuInit, 0);
  int count = 0;
  DRIVER_CALL(driver, cuDeviceGetCount, &count);
  if (count == 0) throw VendorError("The driver sees no GPU");
  std::vector<CUdevice> gpus(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) DRIVER_CALL(driver, cuDeviceGet, &gpus[ordinal], ordinal);
  return gpus;
}

}  // namespace warptally::cli::doctor
