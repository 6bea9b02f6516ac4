// A polynomial without its features.
//
// Each lane keeps one band's coefficients in registers, and the warp takes the tile's pixels one by
// one. A pixel then costs 83 multiply-adds and four other instructions, where mixing its features
// would wait on shared memory for twice as long.
#pragma once

#include "cuda/kinds.hpp"
#include "cuda/mix.cuh"

namespace respectra::cuda {

class Coefficients {
 public:
  RESPECTRA_DEVICE Coefficients(const float* first, int stride) {
#pragma unroll
    for (int q = 0; q < Horner::kTerms / 4; ++q) quads_[q] = table_quad(first + q * stride);
  }

  // Terms run from the highest power of x down, then of y, then of z.
  RESPECTRA_DEVICE float at(float x, float y, float z) const {
    float in_x = 0;
    int term = 0;
#pragma unroll
    for (int i = 0; i <= Horner::kOrder; ++i) {
      float in_y = 0;
#pragma unroll
      for (int j = 0; j <= i; ++j) {
        float in_z = 0;
#pragma unroll
        for (int k = 0; k <= j; ++k, ++term) {
          const float coefficient = quads_[term / 4][term % 4];
          in_z = k ? mul_add(in_z, z, coefficient) : coefficient;
        }
        in_y = j ? mul_add(in_y, y, in_z) : in_z;
      }
      in_x = i ? mul_add(in_x, x, in_y) : in_y;
    }
    return in_x;
  }

 private:
  Quad<float> quads_[Horner::kTerms / 4];
};

// Its code. The first two count as terms, so that they are scaled back with the pixel.
enum HornerSlot { kScale, kTotalMagnitude, kVariables, kHornerSlots = kVariables + 3 };

RESPECTRA_DEVICE void encode(const Horner& horner, const Pixels<float>& pixels,
                             const Code<float>& code) {
  float variables[3] = {};
#pragma unroll
  for (int c = 0; c < 3; ++c) {
#pragma unroll
    for (int v = 0; v < 3; ++v) {
      variables[v] = mul_add(pixels.channels[c], __ldg(horner.basis + 3 * c + v), variables[v]);
    }
  }
  code.weights[kScale] = 1;
  code.weights[kTotalMagnitude] =
      Coefficients(horner.peaks, 4).at(abs(variables[0]), abs(variables[1]), abs(variables[2]));
#pragma unroll
  for (int v = 0; v < 3; ++v) code.weights[kVariables + v] = variables[v];
}

RESPECTRA_DEVICE void mix(const Stage&, const Horner& horner, const Tile& tile, int first_band,
                          int width) {
  if (tile.lane >= width) return;
  const Coefficients band(horner.coefficients + first_band * Horner::kTerms + 4 * tile.lane,
                          4 * kSlab);
  const int pitch = pitch_for(width);
#pragma unroll 1
  for (int column = 0; column < kWarp; column += 4) {
    const auto slot = [&](int number) { return quad_at(tile.weights + number * kPitch + column); };
    const Quad<float> x = slot(kVariables), y = slot(kVariables + 1), z = slot(kVariables + 2);
    const Quad<float> scale = slot(kScale);
    float* out = tile.staging->values + pixel_of_column(column) * pitch + tile.lane;
#pragma unroll
    for (int p = 0; p < 4; ++p) {
      out[pixel_of_column(p) * pitch] = scale[p] * band.at(x[p], y[p], z[p]);
    }
  }
}

}  // namespace respectra::cuda
