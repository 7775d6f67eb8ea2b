#include "tests/fake/gpu/machine.h"

#include <unistd.h>

#include <bit>
#include "tests/fake/gpu/cubins.h"

namespace fake {

Machine& machine() { return immortal<Machine>(); }

int device_count() { return setting("FAKE_DEVICES", 2); }

std::array<unsigned char, 16> uuid_of(int device) {
  const std::string_view shared = setting("FAKE_COUNTER_LOCK");
  const std::array<uint64_t, 2> words{shared.empty() ? getpid() : std::hash<std::string_view>()(shared),
                                      uint64_t{1} + device};
  return std::bit_cast<std::array<unsigned char, 16>>(words);
}

const char* chip() { return setting("FAKE_CHIP") == "TU102" ? "TU102" : "GH100"; }

size_t total_memory() { return static_cast<size_t>(setting("FAKE_MEMORY", 80'000)) << 20; }

size_t free_memory() {
  size_t used = 0;
  for (const auto& [address, allocation] : machine().allocations)
    used += allocation.on_device ? allocation.size : 0;
  for (const auto& [handle, context] : machine().contexts) used += context->patch_stacks;
  return total_memory() - used;
}

std::vector<CUcontext>& context_stack() {
  // Exit handlers run after the destructors of the main thread's variables, so the thread owns nothing.
  thread_local auto* const stack = &immortal<std::deque<std::vector<CUcontext>>>().emplace_back();
  return *stack;
}

std::shared_ptr<Context> current_context() {
  require(!context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT);
  return machine().contexts.at(context_stack().back(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

std::shared_ptr<Stream> create_stream(const std::shared_ptr<Context>& context, bool blocking) {
  auto stream = machine().streams.create();
  stream->id = ++machine().last_id;
  stream->context = context;
  stream->blocking = blocking;
  return stream;
}

std::shared_ptr<Stream> stream_of(CUstream handle, std::shared_ptr<Context> context) {
  if (handle != nullptr && handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
    return machine().streams.at(handle, CUDA_ERROR_INVALID_HANDLE);
  }
  if (!context) context = current_context();
  if (handle != CU_STREAM_PER_THREAD) return context->legacy_stream;
  auto& stream = context->thread_streams[std::this_thread::get_id()];
  if (!stream) stream = create_stream(context, true);
  return stream;
}

char* memory_at(CUdeviceptr address, size_t size) {
  auto after = machine().allocations.upper_bound(address);
  require(after != machine().allocations.begin(), CUDA_ERROR_INVALID_VALUE);
  const auto& [start, allocation] = *--after;
  require(address - start + size <= allocation.size, CUDA_ERROR_INVALID_VALUE);
  return allocation.memory.get() + (address - start);
}

std::string_view code_of(const Function& function) { return code_in(function.module->cubin, function.name); }

std::string cubin_with(const Function& function) {
  const std::string_view cubin = function.module->cubin;
  if (std::string_view(function.name).starts_with("unreadable")) return "no cubin that is known today";
  if (std::string_view(function.name).find("bare") != std::string_view::npos)
    return with_kernel({}, function.name);
  return code_of(function).empty() ? with_kernel(cubin, function.name) : std::string(cubin);
}

}  // namespace fake
