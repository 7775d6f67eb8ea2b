// Never run: the library reads their instructions and their lines.

extern "C" __global__ void gather(const float* in, float* out) {
  const float value = in[2 * threadIdx.x];  // the load
  out[threadIdx.x] = value;                 // the store
}

extern "C" __global__ void spin(const volatile int* flag) {
  while (*flag == 0) {
  }
}
