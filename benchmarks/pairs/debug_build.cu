// This file alone is compiled with -G.
#include "debug_build.h"

__global__ void debug_blur(Arrays a) { blur_image(a); }
__global__ void debug_hash(Arrays a) { hash_key(a); }
