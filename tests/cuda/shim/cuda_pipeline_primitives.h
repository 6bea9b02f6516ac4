// Stands in for CUDA's header. A copy lands as late as it may: when its thread waits for it.
#pragma once

#include <cuda_runtime.h>

#include <vector>

namespace shim {

struct Copy {
  float4* target;
  const float4* source;
};
inline std::vector<Copy> copies_in_flight[1024];

}  // namespace shim

// Only copies of 16 bytes, and waiting for all of them, are supported.
inline void __pipeline_memcpy_async(void* target, const void* source, std::size_t) {
  std::memset(target, 0xff, sizeof(float4));
  shim::copies_in_flight[threadIdx.x].push_back(
      {static_cast<float4*>(target), static_cast<const float4*>(source)});
}

inline void __pipeline_commit() {}

inline void __pipeline_wait_prior(std::size_t) {
  for (const shim::Copy& copy : shim::copies_in_flight[threadIdx.x]) *copy.target = *copy.source;
  shim::copies_in_flight[threadIdx.x].clear();
}
