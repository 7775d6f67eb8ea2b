// Functions with the symbols that PyTorch's dispatcher and autograd have, which run the fake's commands.

#include <string_view>
#include <thread>

using Launch = void (*)(const char* script);

// NOLINTBEGIN(readability-identifier-naming)
namespace at::_ops {

struct copy_ {
  static void call(Launch launch, const char* script) { launch(script); }
};
struct add__Tensor {
  static void call(Launch launch, const char* script) { launch(script); }
};
struct contiguous {
  static void call(Launch launch, const char* script) { copy_::call(launch, script); }
};

}  // namespace at::_ops

namespace torch::autograd::generated {

struct MulBackward0 {
  static void apply(Launch launch, const char* script) { at::_ops::copy_::call(launch, script); }
};

}  // namespace torch::autograd::generated
// NOLINTEND(readability-identifier-naming)

extern "C" void run_operator(const char* name, Launch launch, const char* script) {
  const std::string_view op = name;
  if (op == "contiguous") at::_ops::contiguous::call(launch, script);
  if (op == "copy_") at::_ops::copy_::call(launch, script);
  if (op == "add_") at::_ops::add__Tensor::call(launch, script);
  if (op == "backward") std::thread(torch::autograd::generated::MulBackward0::apply, launch, script).join();
}
