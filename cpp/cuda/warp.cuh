// What the threads of a warp do together. All 32 must make each call.
#pragma once

#include "cuda/launch.cuh"
#include "math/lanes.hpp"

namespace respectra::cuda {

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xffffffff;

// The block's dynamic shared memory, aligned to 16 bytes.
template <class T>
RESPECTRA_DEVICE T* shared_memory() {
#ifdef __CUDACC__
  extern __shared__ float4 memory[];
#else
  void* memory = shim::shared_memory();
#endif
  return reinterpret_cast<T*>(memory);
}

RESPECTRA_DEVICE void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
#endif
}

RESPECTRA_DEVICE unsigned warp_min(unsigned value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  for (int step = 1; step < kWarp; step *= 2) {
    value = min(value, __shfl_xor_sync(kWholeWarp, value, step));
  }
  return value;
#else
  return __reduce_min_sync(kWholeWarp, value);
#endif
}

// Four values that are read or written by one instruction.
template <class T>
struct alignas(4 * sizeof(T) < 16 ? 4 * sizeof(T) : 16) Quad {
  T values[4];
  RESPECTRA_DEVICE T& operator[](int i) { return values[i]; }
  RESPECTRA_DEVICE T operator[](int i) const { return values[i]; }
};

template <class T>
RESPECTRA_DEVICE Quad<T> quad_at(const T* aligned) {
  return *reinterpret_cast<const Quad<T>*>(aligned);
}

// The same from a model's table, which never changes while a kernel runs.
RESPECTRA_DEVICE Quad<float> table_quad(const float* aligned) {
  const float4 quad = __ldg(reinterpret_cast<const float4*>(aligned));
  return {{quad.x, quad.y, quad.z, quad.w}};
}

}  // namespace respectra::cuda
