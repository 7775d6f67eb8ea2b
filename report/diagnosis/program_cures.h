#pragma once

#include "report/diagnosis/kernel_roles.h"

namespace warptally::report {

// One cure, in the words of each framework. An empty one is as CUDA's.
struct ProgramCure {
  std::string_view cuda, pytorch = {}, jax = {}, cupy = {};

  std::string_view words(Framework framework) const {
    const std::string_view own = std::array{cuda, pytorch, jax, cupy}[static_cast<size_t>(framework)];
    return own.empty() ? cuda : own;
  }
};

// clang-format off
namespace cure {
inline constexpr ProgramCure kFewerWaits{
    "Let the launches queue up, and wait once after the loop. Keep what the next launch needs on the GPU, and read results later or less often.",
    "Keep the values on the GPU, and read them once or less often. Copy to the GPU from pinned memory, with non_blocking=True.",
    "Keep the values on the GPU, and read them once or less often: float(), np.asarray() and block_until_ready() all wait.",
    "Keep the values on the GPU, and read them once or less often: float(), get() and an `if` on an array all wait."};
inline constexpr ProgramCure kAllocateOnce{
    "Allocate once before the loop and use that memory again, or take it from a pool with cudaMallocAsync.",
    "Let the allocator keep its memory: drop torch.cuda.empty_cache(), and use pinned buffers again. Near a full GPU, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
    "Let JAX keep its memory: unset XLA_PYTHON_CLIENT_ALLOCATOR.",
    "Let the pool keep its memory: drop free_all_blocks(), and do not call set_allocator(None)."};
inline constexpr ProgramCure kPin{
    "Take the host's buffer from cudaMallocHost, once, and copy with cudaMemcpyAsync.",
    "Use pinned memory, as with DataLoader(pin_memory=True), and copy with non_blocking=True.",
    "Keep the data on the GPU, or send the next batch with jax.device_put while this one runs.",
    "Take the host's array from cupyx.empty_pinned, once."};
inline constexpr ProgramCure kLaunchLess{
    "Do the work of many launches in one, or capture them in a CUDA graph and launch that.",
    "Launch less often: torch.compile(mode=\"reduce-overhead\"), a torch.cuda.CUDAGraph, or a larger batch.",
    "Put the whole step under jax.jit, and its loops in jax.lax.scan. If it is there already, keep its input on the GPU, and read its results less often.",
    "Join the operations with cupy.fuse, or capture them in a graph with Stream.begin_capture."};
inline constexpr ProgramCure kOverlapHost{
    "Unless the program waits for input there, do that work while the GPU runs, as in another thread, or move it to the GPU.",
    "Unless the program waits for requests there, prepare the next input while the GPU runs, as with DataLoader(num_workers=4)."};
inline constexpr ProgramCure kTensorFloat{
    "Allow TF32, as with CUBLAS_TF32_TENSOR_OP_MATH, or pass bfloat16. They round the factors to 10 and 7 bits, from 23.",
    "Call torch.set_float32_matmul_precision(\"high\"), or run under torch.autocast with bfloat16. They round the factors to 10 and 7 bits, from 23.",
    "Use the default matmul precision in place of \"highest\", or pass bfloat16. They round the factors to 10 and 7 bits, from 23.",
    "Set CUPY_TF32=1, or pass float16. Both round the factors to 10 bits, from 23."};
inline constexpr ProgramCure kHalves{
    "Pass float16, which has 10 bits in place of 23, and ends at 65,504.",
    "Run under torch.autocast with float16, which has 10 bits in place of 23, and ends at 65,504."};
inline constexpr ProgramCure kChannelsLast{
    "Keep the tensors with their channels last (NHWC), as the tensor cores need them.",
    "Give the model and its input memory_format=torch.channels_last.",
    "Keep the arrays with their channels last (NHWC), as the tensor cores need them."};
inline constexpr ProgramCure kOperandLayout{
    "Make the operands in the layout that the operator needs, or use one that takes strides, such as scaled_dot_product_attention."};
inline constexpr ProgramCure kNoCopy{
    "Use the data where it lies, or let the kernel that makes it write it where it is needed.",
    "Use a view in place of a copy: drop contiguous() and clone(), expand in place of repeating, and write into a buffer in place of cat().",
    "Put the step under jax.jit, where XLA leaves out what copies it can. If it is there already, let it overwrite its arguments, with donate_argnums."};
inline constexpr ProgramCure kNoRepeat{
    "Use a view, as with expand(), or an operator that broadcasts. For attention, pass enable_gqa=True to scaled_dot_product_attention."};
inline constexpr ProgramCure kConvertOnce{"Keep the data in the type in which it is used, or convert it once, before the loop."};
inline constexpr ProgramCure kFuseChain{
    "Do these steps in one kernel.",
    "Put the function under torch.compile, or call one operator that does it all, such as F.gelu or F.rms_norm.", {},
    "Put the function under cupy.fuse, or write one ElementwiseKernel."};
inline constexpr ProgramCure kFuseOptimiser{"Pass fused=True to the optimiser."};
inline constexpr ProgramCure kEvenRanks{
    "Give each rank the same work. If it has that, look at its GPU's clocks, and for another process on it."};
}  // namespace cure
// clang-format on

}  // namespace warptally::report
