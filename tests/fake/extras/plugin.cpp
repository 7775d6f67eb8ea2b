// A CUDA plugin with its own copy of NVTX. Its kernel is unloaded when it is closed.

#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

#include "tests/fake/gpu/program.h"

namespace {

CUmodule module = nullptr;

__attribute__((destructor)) void unload() { cuModuleUnload(module); }

}  // namespace

extern "C" void run_plugin(const fake::Image* image) {
  CUfunction kernel = nullptr;
  fake::Work work{.traffic = {fake::Traffic{128, 16}}};
  void* parameters[] = {&work};
  cuModuleLoadData(&module, image);
  cuModuleGetFunction(&kernel, module, "plugin_kernel");
  nvtxRangePushA("plugin");
  cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, parameters, nullptr);
  nvtxRangePop();
}
