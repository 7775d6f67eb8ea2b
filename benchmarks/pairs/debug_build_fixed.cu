// The kernels of debug_build.cu, optimised.
#include "debug_build.h"

constexpr const char* kSet = "causes";

__global__ void debug_blur_fixed(Arrays a) { blur_image(a); }
PAIR(debug_blur, debug_build, (kImageSide * kImageSide) / kBlock, kBlock);

__global__ void debug_hash_fixed(Arrays a) { hash_key(a); }
PAIR(debug_hash, debug_build, kN / 8 / kBlock, kBlock);
