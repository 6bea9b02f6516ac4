// The differences between each pixel and its neighbours, which a patch regression reads.
#pragma once

#include <cstdint>

namespace respectra {

struct PatchShape {
  std::int64_t rows, columns;
  int channels, halo;

  int values() const { return ((2 * halo + 1) * (2 * halo + 1) - 1) * channels; }
};

// `image` is contiguous, and each pixel's `values()` go `out_stride` after the last one's. Edges
// repeat, and a neighbour whose difference is not finite gives zeros.
template <class In, class Out>
void neighbour_differences(const In* image, PatchShape shape, Out* out, std::int64_t out_stride);

}  // namespace respectra
