// Loops for polling_scan_test.cpp. The scan must find those named waits_*, and no other.

#define KERNEL(name) extern "C" __global__ void name(int* flag, int* out, int n)

KERNEL(waits_volatile) {
  while (*static_cast<volatile int*>(flag) != n) {
  }
  *out = 1;
}

KERNEL(waits_acquire_device) {
  for (int seen = 0; seen != n;) asm volatile("ld.acquire.gpu.global.b32 %0, [%1];" : "=r"(seen) : "l"(flag));
  *out = 1;
}

KERNEL(waits_acquire_system) {
  for (int seen = 0; seen != n;) asm volatile("ld.acquire.sys.b32 %0, [%1];" : "=r"(seen) : "l"(flag));
  *out = 1;
}

KERNEL(waits_atomic) {
  while (atomicAdd(flag, 0) != n) {
  }
  *out = 1;
}

KERNEL(waits_asleep_after_a_store) {
  *out = 1;
  __threadfence();
  while (*static_cast<volatile int*>(flag) != n) __nanosleep(100);
}

KERNEL(plain_sum) {
  int sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += flag[i];
  *out = sum;
}

KERNEL(pointer_chase) {
  while (n != 0) n = flag[n];
  *out = 1;
}

KERNEL(read_only_sum) {
  int sum = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += __ldg(flag + i);
  *out = sum;
}

KERNEL(volatile_copy) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = static_cast<volatile int*>(flag)[i];
}

KERNEL(compare_and_swap) {
  for (int old = *flag, assumed = old + 1; old != assumed;) {
    assumed = old;
    old = atomicCAS(flag, assumed, assumed * n);
  }
}

KERNEL(volatile_before_a_loop) {
  int sum = *static_cast<volatile int*>(flag);
  for (int i = threadIdx.x; i < n; i += blockDim.x) sum += out[i];
  *out = sum;
}
