#include "core/selection/wait_risk.h"
#include "core/selection/libraries.h"

#include <gtest/gtest.h>

namespace warptally {
namespace {

using enum Library;

TEST(WaitRisk, IsNoneOnlyWhereSomethingShowsThat) {
  struct Row {
    Traits traits;
    Library library;
    bool never_waits, is_cooperative;
    Reason risk;
  };
  // clang-format off
  constexpr Row kRows[] = {
      {0,                       None,          false, false, why::none},
      {kAtomics | kPrints,      None,          false, false, why::none},
      {kMayWait,                None,          false, false, why::may_wait},
      {kMayWait,                None,          false, true,  why::may_wait},
      {kGridBarrier,            None,          false, true,  why::none},
      {kGridBarrier,            None,          false, false, why::may_wait},
      {kGridBarrier | kMayWait, None,          false, true,  why::may_wait},
      {kUnread,                 None,          false, false, why::unread_code},
      {kUnread | kEarly,        None,          false, true,  why::unread_code},
      {kMayWait,                SelfContained, false, false, why::none},
      {kUnread,                 SelfContained, false, false, why::none},
      {0,                       Communication, false, false, why::communication},
      {kMayWait,                Communication, false, true,  why::communication},
      {kMayWait,                None,          true,  false, why::none},
      {kUnread,                 None,          true,  false, why::none},
      {kMayWait,                Communication, true,  false, why::none},
  };
  // clang-format on
  for (const Row& row : kRows)
    EXPECT_EQ(wait_risk(row.traits, row.library, row.never_waits, row.is_cooperative), row.risk)
        << &row - kRows;
  EXPECT_EQ(wait_risk(Kernel{}, false), why::unread_code) << "until its code has been read";
}

TEST(Library, IsKnownByTheKernelsOwnNamespace) {
  const std::pair<const char*, Library> rows[] = {
      {"_ZN3cub17CUB_300001_SM_9006detail4scan16DeviceScanKernelIiEEvT_", SelfContained},
      {"_ZN14at_cuda_detail3cub16DeviceScanKernelIiEEvT_", SelfContained},
      {"_ZN2at6native13reduce_kernelILi512EEEvv", SelfContained},
      {"__nv_static_5__a_cu__ZN6thrust4scanEv", SelfContained},
      {"_ZN7cutlass7Kernel2I22cutlass_80_simt_sgemm_EEvNT_6ParamsE", SelfContained},
      {"sm90_xmma_gemm_f32f32_execute_split_k_kernel__5x_cublas", SelfContained},
      {"_Z23ncclDevKernel_AllReducePv", Communication},
      {"_Z22nvshmemi_barrier_blockv", Communication},
      {"_Z4spinPViN3cub8NullTypeE", None},             // spin(volatile int*, cub::NullType)
      {"_Z4spinIN6thrust10device_ptrIiEEEvT_", None},  // spin<thrust::device_ptr<int>>
      {"_Z3cubPi", None},                              // cub(int*)
      {"_ZN4cube4spinEv", None},
      {"_ZN4mine3cub4spinEv", None},
      {"wait_for_cublas", None},
      {"_ZN2at4cuda25busy_wait_for_flag_kernelEPi", None},
      {"_ZN7cutlass13device_kernelI7MyGemm_EEvNT_6ParamsE", None},
      {"_ZN3cub6detail8for_each13static_kernelI6MySpinEEvT_", None},  // it only runs the user's code
      {"", None},
  };
  for (const auto& [symbol, library] : rows) EXPECT_EQ(library_of(symbol), library) << symbol;
}

}  // namespace
}  // namespace warptally
