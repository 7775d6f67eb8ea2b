// Launches to choose among: by name, by NVTX range, and by the program's own calls.
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include <thread>

#include "scenario.h"
#include "tagged.h"

TAGGED_KERNEL(alpha_one)
TAGGED_KERNEL(alpha_two)
TAGGED_KERNEL(beta)
TAGGED_KERNEL(beta_gamma)
TAGGED_KERNEL(ranged)
TAGGED_KERNEL(switched)

namespace solver {
template <typename Precision>
TAGGED_KERNEL(relax)
}

SCENARIO(names) {
  const TaggedArrays arrays;
  for (int round = 0; round < 3; ++round) {
    arrays.launch(alpha_one, 10 + round);
    arrays.launch(alpha_two, 20 + round);
    arrays.launch(beta, 30 + round);
    arrays.launch(beta_gamma, 40 + round);
  }
  arrays.launch(solver::relax<float>, 50);
  arrays.launch(solver::relax<double>, 60);
  print_result("names", arrays.out);
}

// Run it first, so that its first range opens before CUDA starts.
SCENARIO(ranges) {
  nvtxRangePushA("early");
  const TaggedArrays arrays;
  const auto launch_from_another_thread = [&](int tag) {
    std::thread([&] { arrays.launch(ranged, tag); }).join();
  };
  arrays.launch(ranged, 1);
  nvtxRangePop();
  arrays.launch(ranged, 2);

  nvtxRangePushA("outer");
  arrays.launch(ranged, 3);
  nvtxRangePushA("inner");
  arrays.launch(ranged, 4);
  nvtxRangePop();
  nvtxRangePop();

  const nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t attributes = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  attributes.message.registered = nvtxDomainRegisterStringA(domain, "solve");
  nvtxDomainRangePushEx(domain, &attributes);
  arrays.launch(ranged, 5);
  nvtxDomainRangePop(domain);

  const nvtxRangeId_t started = nvtxRangeStartA("started");
  arrays.launch(ranged, 6);
  launch_from_another_thread(7);
  nvtxRangeEnd(started);

  nvtxRangePushA("pushed");
  launch_from_another_thread(8);
  nvtxRangePop();

  nvtxRangePushA("\"a\\b\"\n\xff");
  arrays.launch(ranged, 9);
  nvtxRangePop();
  print_result("ranges", arrays.out);
}

SCENARIO(start_and_stop) {
  const TaggedArrays arrays;
  arrays.launch(switched, 1);
  REQUIRE_CUDA(cudaProfilerStart());
  arrays.launch(switched, 2);
  REQUIRE_CUDA(cudaProfilerStop());
  arrays.launch(switched, 3);
  REQUIRE_CUDA(cudaProfilerStart());
  arrays.launch(switched, 4);
  print_result("start_and_stop", arrays.out);
}
