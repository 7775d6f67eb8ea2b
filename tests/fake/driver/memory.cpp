#include <sys/mman.h>

#include <cstring>

#include "tests/fake/driver/call.h"

using namespace fake;

namespace {

constexpr CUdeviceptr kDeviceBit = CUdeviceptr{1} << 52;  // so that the host faults on a device address
constexpr size_t kMostTouched = 8 << 20;
constexpr size_t kStackBytes = 1024;
constexpr int kGarbage = 0xcd;
constexpr uint64_t kCopyNs = 1500;

CUdeviceptr allocate(size_t size, CUdeviceptr tag) {
  auto context = healthy_context();
  refuse_during_capture();
  require(size != 0, CUDA_ERROR_INVALID_VALUE);
  require(tag == 0 || size <= free_memory(), CUDA_ERROR_OUT_OF_MEMORY);
  void* memory =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(memory != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  std::memset(memory, kGarbage, std::min(size, kMostTouched));
  const CUdeviceptr address = reinterpret_cast<CUdeviceptr>(memory) | tag;
  machine().allocations[address] = {
      std::move(context),
      {static_cast<char*>(memory), [size](char* start) { munmap(start, size); }},
      size,
      tag != 0};
  return address;
}

void release(CUdeviceptr address) {
  const auto context = healthy_context();
  refuse_during_capture();
  wait_for(marks_of(*context), "freeing memory");
  require(machine().allocations.erase(address) == 1, CUDA_ERROR_INVALID_VALUE);
}

void transfer(Task::Kind kind, size_t size, CUstream handle, const std::function<void()>& effect) {
  Task task{.kind = kind, .bytes = size, .work = {.duration_ns = kCopyNs}};
  task.effects.emplace_back([effect](const Task&) { effect(); });
  submit(std::move(task), stream_of(handle));
}

void to_device(CUdeviceptr target, const void* source, size_t size, CUstream stream) {
  transfer(Task::kToDevice, size, stream,
           [=, to = memory_at(target, size)] { std::memcpy(to, source, size); });
}

void to_host(void* target, CUdeviceptr source, size_t size, CUstream stream) {
  transfer(Task::kToHost, size, stream,
           [=, from = memory_at(source, size)] { std::memcpy(target, from, size); });
}

void fill(CUdeviceptr target, unsigned char value, size_t size, CUstream stream) {
  ++machine().memset_calls;
  if (const int ms = setting("FAKE_MEMSET_MS", 0); ms != 0) sleep_unlocked(std::chrono::milliseconds(ms));
  --machine().memset_calls;
  transfer(Task::kMemset, size, stream, [=, to = memory_at(target, size)] { std::memset(to, value, size); });
}

void finish_copy() {
  const auto stream = stream_of(nullptr);
  wait_for(marks_of(stream), "a synchronous copy");
  require_healthy(*stream->context);
}

}  // namespace

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t size) {
  return DRIVER_CALL(cuMemAlloc_v2, address, size) { *address = allocate(size, kDeviceBit); };
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return DRIVER_CALL(cuMemFree_v2, address) { release(address); };
}

CUresult cuMemFreeHost(void* pointer) {
  return DRIVER_CALL(cuMemFreeHost, pointer) { release(reinterpret_cast<CUdeviceptr>(pointer)); };
}

CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  return DRIVER_CALL(cuMemGetInfo_v2, free, total) {
    healthy_context();
    *free = free_memory();
    *total = total_memory();
  };
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return DRIVER_CALL(cuCtxGetLimit, value, limit) {
    require(healthy_context() && limit == CU_LIMIT_STACK_SIZE, CUDA_ERROR_UNSUPPORTED_LIMIT);
    *value = kStackBytes;
  };
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return DRIVER_CALL(cuCtxSetLimit, limit, value) {
    if (limit != CU_LIMIT_STACK_SIZE || value != kStackBytes)
      die("the tool changed a limit of the program's");
    const auto context = healthy_context();
    wait_for(marks_of(*context), "cuCtxSetLimit");
    context->patch_stacks = 0;
  };
}

CUresult cuMemHostAlloc(void** pointer, size_t size, unsigned int flags) {
  return DRIVER_CALL(cuMemHostAlloc, pointer, size, flags) {
    *pointer = reinterpret_cast<void*>(allocate(size, 0));
  };
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr target, const void* source, size_t size) {
  return DRIVER_CALL(cuMemcpyHtoD_v2, target, source, size) {
    to_device(target, source, size, nullptr);
    finish_copy();
  };
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr target, const void* source, size_t size, CUstream stream) {
  return DRIVER_CALL(cuMemcpyHtoDAsync_v2, target, source, size, stream) {
    to_device(target, source, size, stream);
  };
}

CUresult cuMemcpyDtoH_v2(void* target, CUdeviceptr source, size_t size) {
  return DRIVER_CALL(cuMemcpyDtoH_v2, target, source, size) {
    to_host(target, source, size, nullptr);
    finish_copy();
  };
}

CUresult cuMemcpyDtoHAsync_v2(void* target, CUdeviceptr source, size_t size, CUstream stream) {
  return DRIVER_CALL(cuMemcpyDtoHAsync_v2, target, source, size, stream) {
    to_host(target, source, size, stream);
  };
}

CUresult cuMemsetD8_v2(CUdeviceptr target, unsigned char value, size_t size) {
  return DRIVER_CALL(cuMemsetD8_v2, target, value, size) { fill(target, value, size, nullptr); };
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t size, CUstream stream) {
  return DRIVER_CALL(cuMemsetD8Async, target, value, size, stream) { fill(target, value, size, stream); };
}
