// Where a block keeps its working values: in shared memory if they fit, and in scratch if not.
#pragma once

#include <algorithm>
#include <cstddef>

namespace respectra::cuda {

struct CodeSpace {
  static constexpr std::size_t kMostGlobalBytes = 128 << 20;

  CodeSpace(std::size_t bytes, std::size_t most_shared, int wanted_blocks) : blocks(wanted_blocks) {
    if (bytes <= most_shared) {
      shared_bytes = bytes;
    } else {
      blocks = static_cast<int>(std::clamp<std::size_t>(kMostGlobalBytes / bytes, 1, blocks));
      global_bytes = blocks * bytes;
    }
  }

  // How many may be launched.
  int blocks;
  // For each block, and for all of them. One is zero.
  std::size_t shared_bytes = 0, global_bytes = 0;
};

}  // namespace respectra::cuda
