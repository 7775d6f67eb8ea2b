// A program that links the library, profiles only the part it cares about, and reads its own results.
// It needs no `warptally run`. In your own CMake project:
//
//   find_package(warptally REQUIRED)
//   target_link_libraries(app PRIVATE warptally::warptally)
#include <warptally/warptally.h>

#include "device_array.h"

constexpr int kRows = 2048;
constexpr int kColumns = 2048;
constexpr int kBlock = 128;
constexpr int kLaunches = 10;

__global__ void fill(float* matrix) { matrix[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

// A thread for each row: neighbouring threads read floats a whole row apart.
__global__ void sum_rows(const float* matrix, float* sums) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int column = 0; column < kColumns; ++column) sum += matrix[row * kColumns + column];
  sums[row] = sum;
}

// A thread for each column: neighbouring threads read neighbouring floats.
__global__ void sum_columns(const float* matrix, float* sums) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int row = 0; row < kRows; ++row) sum += matrix[row * kColumns + column];
  sums[column] = sum;
}

void print_results() {
  for (size_t index = 0; index < warptally_kernel_count(); ++index) {
    warptally_kernel kernel = {sizeof kernel};
    if (warptally_get_kernel(index, &kernel) != WARPTALLY_OK) continue;
    std::printf("%s: %llu launches, ", kernel.name, static_cast<unsigned long long>(kernel.launches));

    double efficiency = 0;
    const char* reason = "not asked for";
    if (warptally_get_metric(index, "gld_efficiency", &efficiency, &reason) == WARPTALLY_OK) {
      std::printf("gld_efficiency %.1f\n", efficiency);
    } else {
      std::printf("gld_efficiency unknown (%s)\n", reason);
    }
  }
}

int main() {
  warptally_stop();
  const DeviceArray<float> matrix(kRows * kColumns);
  const DeviceArray<float> row_sums(kRows);
  const DeviceArray<float> column_sums(kColumns);
  fill<<<kRows * kColumns / kBlock, kBlock>>>(matrix.data());

  warptally_start();
  for (int launch = 0; launch < kLaunches; ++launch) {
    sum_rows<<<kRows / kBlock, kBlock>>>(matrix.data(), row_sums.data());
    sum_columns<<<kColumns / kBlock, kBlock>>>(matrix.data(), column_sums.data());
  }
  finish_kernels();

  if (warptally_flush() != WARPTALLY_OK) {
    std::fprintf(stderr, "warptally %s has no results to give\n", warptally_version());
    return 1;
  }
  print_results();
}
