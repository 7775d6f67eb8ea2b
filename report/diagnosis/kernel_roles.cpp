#include "report/diagnosis/kernel_roles.h"

#include <algorithm>

#include "core/selection/libraries.h"

namespace warptally::report {
namespace {

using enum Role;
using enum Framework;

constexpr std::string_view kInductor = "torch.compile";

struct Named {
  std::string_view start;  // of the function. Without one, the kernel must be known as a library's.
  std::vector<std::string_view> parts;  // of the signature, of which any will do
  KernelRole is;
};

// The first row that fits counts.
const std::vector<Named>& names() {
  // clang-format off
  static const std::vector<Named> all = {
      {"triton_poi_", {""}, {None, PyTorch, kInductor}}, {"triton_red_", {""}, {None, PyTorch, kInductor}},
      {"triton_per_", {""}, {None, PyTorch, kInductor}}, {"triton_tem_", {""}, {None, PyTorch, kInductor}},
      {"triton_for_", {""}, {None, PyTorch, kInductor}},
      {"loop_", {"_fusion"}, {None, Jax, "XLA"}}, {"input_", {"_fusion"}, {None, Jax, "XLA"}},
      {"gemm_fusion_", {""}, {None, Jax, "XLA"}}, {"triton_softmax", {"_computation", "triton_softmax_"}, {None, Jax, "XLA"}},
      {"wrapped_", {""}, {None, Jax, "XLA"}}, {"fusion_", {""}, {None, Jax, "XLA"}},
      {"xla_", {""}, {None, Jax, "XLA"}}, {"Redzone", {"stream_executor::"}, {None, Jax, "XLA"}},
      {"DelayKernel", {"stream_executor::"}, {None, Jax, "XLA"}},
      {"cupy_copy_", {""}, {Copy, CuPy, "CuPy"}}, {"cupy_", {""}, {Elementwise, CuPy, "CuPy"}},
      {"", {"nchwToNhwc", "nhwcToNchw", "tensorTransformGeneric"}, {Layout}},
      {"", {"_1C11_"}, {ChannelsFirst}},
      {"", {"float16_copy_kernel_cuda", "unrolled_elementwise_kernel<at::native::direct_copy_kernel_cuda"}, {Cast, PyTorch}},
      {"", {"direct_copy_kernel_cuda", "CatArrayBatchedCopy"}, {Copy, PyTorch}},
      {"", {"elementwise_kernel", "multi_tensor_apply_kernel"}, {Elementwise, PyTorch}},
      {"", {"at::native::"}, {None, PyTorch}},
      {"", {"dgemm", "cgemm", "zgemm", "f64", "cf32", "double", "tensorop", "_tf32", "gemmSN", "gemmk1"}, {None}},
      // cuDNN also takes its direct algorithms where TF32 is allowed, for layers too thin to gain from it.
      {"", {"convolve"}, {None}},
      {"", {"sgemm", "_ffma_", "_simt_", "scudnn"}, {PlainProduct}},
      {"", {"gemm"}, {Product}},
  };
  // clang-format on
  return all;
}

bool is_operator(std::string_view op) { return op.starts_with("aten::") || op.find("Backward") != op.npos; }

// Many of the kernels behind PyTorch's operators have names that do not tell whose they are.
bool is_of_library(const Row& row) {
  return !maker_of(row.name->mangled).name.empty() ||
         std::ranges::any_of(row.site_ns, [](const auto& each) { return is_operator(each.first.op); });
}

// Those that XLA generates are C functions, with names that a user's could have too.
bool may_be_generated(const Row& row, const Named& named) {
  if (named.is.framework != Jax) return true;
  const auto has_source = [](const auto& each) { return each.first.has_source; };
  return row.name->demangled.find("stream_executor::") != std::string::npos ||
         (row.name->mangled == row.name->function && std::ranges::none_of(row.tally.lines, has_source));
}

}  // namespace

KernelRole role_of(const Row& row) {
  if (!row.name) return {};
  const bool is_library = is_of_library(row);
  for (const Named& each : names()) {
    const auto is_in_name = [&](std::string_view part) {
      return row.name->demangled.find(part) != part.npos;
    };
    if ((each.start.empty() ? is_library
                            : row.name->function.starts_with(each.start) && may_be_generated(row, each)) &&
        std::ranges::any_of(each.parts, is_in_name))
      return each.is;
  }
  return {};
}

Framework framework_of(const Profile& profile) {
  if (profile.framework) return *profile.framework;
  std::map<Framework, double> time_ns;
  for (const Row& row : profile.rows) {
    if (const Framework own = role_of(row).framework; own != Cuda) time_ns[own] += row.tally.time_ns.total();
  }
  const auto most = std::ranges::max_element(time_ns, {}, [](const auto& each) { return each.second; });
  return *(profile.framework = most != time_ns.end() ? most->first : Cuda);
}

std::string_view fused_operators(const KernelName& name) {
  constexpr std::string_view kFused = "_fused_";
  const std::string_view function = name.function;
  const size_t begin = function.find(kFused), end = function.rfind('_');
  if (!function.starts_with("triton_") || begin == function.npos || end < begin + kFused.size()) return {};
  return function.substr(begin + kFused.size(), end - begin - kFused.size());
}

}  // namespace warptally::report
