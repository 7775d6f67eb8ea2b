// line_table_test.cpp finds lines by the words in their comments.
__device__ __forceinline__ float inner(const float* in, int i) {
  return __ldg(in + 8 * i);  // inner load
}

__device__ __forceinline__ float outer(const float* in, int i) { return inner(in, i + 1); }

extern "C" __global__ void plain(const float* in, float* out) {
  const float value = in[threadIdx.x];  // plain load
  out[threadIdx.x] = value;             // plain store
}

extern "C" __global__ void nested(const float* in, float* out) {
  const float value = outer(in, threadIdx.x);
  atomicAdd(out + threadIdx.x, value);  // atomic call
}

// For sampled_code_test.cpp.
extern "C" __global__ void powers(double* data, double exponent) {
  data[0] = pow(data[1], exponent);
  data[2] = pow(data[3], data[4]);
}
