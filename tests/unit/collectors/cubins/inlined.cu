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

extern "C" __global__ void of_each_kind(const char* a, const short* b, const double* c, const float4* d,
                                        float* out) {
  __shared__ float tile[64];
  const float4 wide = d[threadIdx.x];
  tile[threadIdx.x] = __sinf(a[threadIdx.x] + b[threadIdx.x]) + wide.x * wide.y + wide.z * wide.w + out[99];
  __syncthreads();
  out[threadIdx.x] = __shfl_xor_sync(~0U, tile[threadIdx.x ^ 33], 1) + static_cast<float>(c[threadIdx.x]);
  atomicAdd(out + 100 + threadIdx.x, 1);
}

// The load lies after its use, which the next round reaches.
extern "C" __global__ void ahead_of_its_use(const float* in, float* out, int rounds) {
  float sum = 0, next = 0;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    sum = fmaf(sum, sum, next);
    next = in[round];
  }
  *out = sum;
}

extern "C" __global__ void multiply_add(float* data) { data[0] = fmaf(data[1], data[2], data[3]); }
extern "C" __global__ void half_multiply_add(unsigned* data) {
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(data[0]) : "r"(data[1]), "r"(data[2]), "r"(data[3]));
}
extern "C" __global__ void larger(float* data) { data[0] = fmaxf(data[1], data[2]); }
extern "C" __global__ void integer_quotient(int* data) { data[0] = data[1] / data[2]; }
extern "C" __global__ void float_quotient(float* data) { data[0] = data[1] / data[2]; }
