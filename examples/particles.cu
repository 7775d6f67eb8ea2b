// An array of structs against a struct of arrays.
//
// Both kernels move particles along x, and need two of a particle's eight floats. In an array of structs
// the threads of a warp read floats 32 bytes apart, so each access uses an eighth of its sector: both
// efficiencies are 12.5. In a struct of arrays they read neighbours, and both are 100.
//
//   warptally run -- particles
//   warptally run --lines -- particles
#include "device_array.h"

constexpr int kParticles = 1 << 22;
constexpr int kBlock = 256;
constexpr int kSteps = 10;

struct Particle {
  float x, y, z;
  float vx, vy, vz;
  float mass, charge;
};

// The kernel needs only these two of the eight arrays.
struct Particles {
  float* x;
  const float* vx;
};

__global__ void move_array_of_structs(Particle* particles, float dt) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  particles[i].x += particles[i].vx * dt;
}

__global__ void move_struct_of_arrays(Particles particles, float dt) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  particles.x[i] += particles.vx[i] * dt;
}

int main() {
  const DeviceArray<Particle> structs(kParticles);
  const DeviceArray<float> x(kParticles);
  const DeviceArray<float> vx(kParticles);
  for (int step = 0; step < kSteps; ++step) {
    move_array_of_structs<<<kParticles / kBlock, kBlock>>>(structs.data(), 0.01f);
    move_struct_of_arrays<<<kParticles / kBlock, kBlock>>>({x.data(), vx.data()}, 0.01f);
  }
  finish_kernels();
  std::printf("moved %d particles by %d steps\n", kParticles, kSteps);
}
