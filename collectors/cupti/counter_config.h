#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "collectors/cupti/api.h"

namespace warptally::cupti {

// The schedule of a set of PerfWorks names on one chip, through CUPTI's host API. It needs no GPU.
// Not for two threads at once.
class CounterConfig {
 public:
  // Throws VendorError if the chip is unknown. `availability` is the image of a GPU in hand, if any.
  CounterConfig(const Api& api, const std::string& chip, std::span<const uint8_t> availability = {});

  // Whether the chip has this full name, such as `sm__cycles_active.sum`.
  bool has(const std::string& name) const;

  // Call once, with all the names: added one by one they take many more passes. Throws VendorError.
  void schedule(std::vector<std::string> names);

  size_t passes() const { return passes_; }
  const std::vector<uint8_t>& image() const { return image_; }
  std::vector<const char*>& names() { return name_pointers_; }

  // One value for each scheduled name, from a range of a decoded counter data image.
  void evaluate(std::span<const uint8_t> counter_data, size_t range, std::span<double> values);

  CUpti_Profiler_Host_Object* handle() const { return host_.get(); }

 private:
  const Api& api_;
  std::shared_ptr<CUpti_Profiler_Host_Object> host_;
  std::vector<std::string> names_;
  std::vector<const char*> name_pointers_;
  std::vector<uint8_t> image_;
  size_t passes_ = 0;
};

}  // namespace warptally::cupti
