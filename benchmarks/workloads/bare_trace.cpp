// The least that timing by CUPTI can cost: an injected library that turns kernel tracing on, takes no
// callback and throws the records away.
#include <cupti.h>

#include <cstdlib>

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  const auto lend = [](uint8_t** buffer, size_t* size, size_t* most_records) {
    *size = 256 << 10;
    *buffer = static_cast<uint8_t*>(std::malloc(*size));
    *most_records = 0;
  };
  const auto discard = [](CUcontext, uint32_t, uint8_t* buffer, size_t, size_t) { std::free(buffer); };
  if (cuptiActivityRegisterCallbacks(lend, discard) != CUPTI_SUCCESS ||
      cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) != CUPTI_SUCCESS) {
    std::abort();
  }
  return 1;
}
