// Stands in for CUDA's header, so that the real kernels compile for the host and run there.
//
// Each thread of a block is a fiber, which runs alone until it meets a barrier or a warp-wide
// call. So a missing barrier gives a wrong answer every time, not once in a while.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>

#define __global__
#define __host__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)

struct dim3 {
  constexpr dim3(unsigned first = 1) : x(first) {}
  unsigned x;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

enum cudaError_t { cudaSuccess, cudaErrorInvalidValue, cudaErrorNoKernelImageForDevice };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount };
using cudaStream_t = void*;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
};

// One kernel runs at a time.
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace shim {

cudaError_t launch(const cudaLaunchConfig_t& config, const std::function<void()>& kernel);
void* shared_memory();
// Every thread must come to the same line.
void meet_block(int line);
// The same for a warp. Gives the value that each of its lanes brought.
const std::uint64_t* meet_warp(unsigned mask, std::uint64_t value, int line);

inline thread_local int device = 0;

}  // namespace shim

inline void __syncthreads(int line = __builtin_LINE()) { shim::meet_block(line); }
inline void __syncwarp(int line = __builtin_LINE()) { shim::meet_warp(~0u, 0, line); }

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lanes, int line = __builtin_LINE()) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  const std::uint64_t* all = shim::meet_warp(mask, bits, line);
  std::memcpy(&value, all + (threadIdx.x % 32 ^ lanes), sizeof value);
  return value;
}

inline unsigned __reduce_min_sync(unsigned mask, unsigned value, int line = __builtin_LINE()) {
  const std::uint64_t* all = shim::meet_warp(mask, value, line);
  return static_cast<unsigned>(*std::min_element(all, all + 32));
}

inline unsigned __ballot_sync(unsigned mask, bool vote, int line = __builtin_LINE()) {
  const std::uint64_t* all = shim::meet_warp(mask, vote, line);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; ++lane) votes |= static_cast<unsigned>(all[lane]) << lane;
  return votes;
}

inline int __ffs(int bits) { return __builtin_ffs(bits); }

template <class T>
T __ldg(const T* address) {
  return *address;
}

template <class T>
void __stcs(T* address, T value) {
  *address = value;
}

template <class T>
T atomicAdd(T* address, T value) {
  return std::exchange(*address, *address + value);
}

template <class T>
T atomicMax(T* address, T value) {
  return std::exchange(*address, std::max(*address, value));
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               const Arguments&... arguments) {
  static_assert((sizeof(Parameters) + ...) <= 4096, "a kernel's parameters take at most 4 KB");
  return shim::launch(*config, [&] { kernel(arguments...); });
}

inline cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t) {
  std::memset(memory, value, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaGetDevice(int* device) {
  *device = shim::device;
  return cudaSuccess;
}

inline cudaError_t cudaSetDevice(int device) {
  shim::device = device;
  return cudaSuccess;
}

inline cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr, int) {
  *value = 3;
  return cudaSuccess;
}

inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline const char* cudaGetErrorString(cudaError_t) { return "invalid argument"; }
