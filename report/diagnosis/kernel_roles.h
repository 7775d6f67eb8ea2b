#pragma once

#include "report/model/profile.h"

namespace warptally::report {

// What a library's kernel is for, as far as its name tells. A kernel of the user's has none.
enum class Role {
  None,
  Elementwise,
  Cast,
  Copy,
  Layout,         // converts between layouts
  ChannelsFirst,  // has a better form for data with the channels last
  Product,        // or a convolution, in float32 or less
  PlainProduct,   // one that is named after the plain arithmetic units
};

// Whose words a cure is in.
enum class Framework { Cuda, PyTorch, Jax, CuPy };

struct KernelRole {
  Role role = Role::None;
  Framework framework = Framework::Cuda;
  std::string_view generator;  // that wrote the kernel as the program ran
};

KernelRole role_of(const Row& row);
// That of the kernels with most time. Cuda for a program that uses none.
Framework framework_of(const Profile& profile);
// Those that torch.compile has fused into the kernel, as in "add_mul_tanh". Empty for any other.
std::string_view fused_operators(const KernelName& name);

}  // namespace warptally::report
