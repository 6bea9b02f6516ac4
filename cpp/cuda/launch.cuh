// Checked calls into the CUDA runtime. Kernels start through cudaLaunchKernelEx, which is plain
// C++, so that tests/cuda/shim can compile the same source for the host.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "cuda/queue.hpp"

#define RESPECTRA_DEVICE __device__ __forceinline__

namespace respectra::cuda {

// What a block may have on every card without opting in to more.
inline constexpr std::size_t kMostSharedBytes = 48 << 10;

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  // Forgets the error, unless it has ruined the context.
  static_cast<void>(cudaGetLastError());
  const bool unbuilt = status == cudaErrorNoKernelImageForDevice;
  throw std::runtime_error(
      std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status) +
      (unbuilt ? "; reinstall respectra with CUDAARCHS=native in the environment" : ""));
}

// Makes a queue's device current while it lives.
class Launcher {
 public:
  explicit Launcher(const Queue& queue)
      : device_(queue.device), stream_(static_cast<cudaStream_t>(queue.stream)) {
    check(cudaGetDevice(&before_), "finding the current device");
    check(cudaSetDevice(device_), "selecting the device");
  }
  Launcher(const Launcher&) = delete;
  ~Launcher() noexcept(false) {
    if (before_ == device_) return;
    const cudaError_t status = cudaSetDevice(before_);
    if (!std::uncaught_exceptions()) check(status, "restoring the current device");
  }

  struct Shape {
    std::int64_t blocks;
    int threads;
    std::size_t shared_bytes = 0;
  };

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), Shape shape, const Arguments&... arguments) const {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
    config.blockDim = dim3(static_cast<unsigned>(shape.threads));
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = stream_;
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "starting a kernel");
  }

  int multiprocessors() const {
    int count;
    check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device_),
          "counting multiprocessors");
    return count;
  }

  void clear(void* memory, std::size_t bytes) const {
    check(cudaMemsetAsync(memory, 0, bytes, stream_), "clearing memory");
  }

 private:
  int device_, before_;
  cudaStream_t stream_;
};

template <class T>
__host__ __device__ constexpr T divide_up(T count, T size) {
  return (count + size - 1) / size;
}

}  // namespace respectra::cuda
