#include <cstdlib>
#include <cstring>

#include "tests/fake/driver/call.h"

using namespace fake;

namespace {

constexpr CUdeviceptr kDeviceBit = CUdeviceptr{1} << 52;  // so that the host faults on a device address
constexpr size_t kAlignment = 256;
constexpr int kGarbage = 0xcd;
constexpr uint64_t kCopyNs = 1500;

CUdeviceptr allocate(size_t size, CUdeviceptr tag) {
  auto context = healthy_context();
  refuse_during_capture();
  require(size != 0, CUDA_ERROR_INVALID_VALUE);
  void* memory = nullptr;
  require(posix_memalign(&memory, kAlignment, size) == 0, CUDA_ERROR_OUT_OF_MEMORY);
  std::memset(memory, kGarbage, size);
  const CUdeviceptr address = reinterpret_cast<CUdeviceptr>(memory) | tag;
  machine().allocations[address] = {std::move(context), {static_cast<char*>(memory), std::free}, size};
  return address;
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
