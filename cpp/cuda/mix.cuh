// Mixing a table's rows by a tile's weights, into the staging area.
//
// A lane sums four bands of eight pixels. Eight lanes then read one 128-byte line of a row, and a
// pixel costs the L1 cache one access for each of its rows.
#pragma once

#include "cuda/tile.cuh"

namespace respectra::cuda {

template <bool Sparse>
RESPECTRA_DEVICE void mix_rows(const Stage& stage, const Tile& tile, int first_band, int width) {
  constexpr int kPixels = 8;
  const int column = tile.lane / 8 * kPixels, band = tile.lane % 8 * 4;
  if (band >= width) return;
  const auto* table = reinterpret_cast<const char*>(stage.table + first_band + band);
  const unsigned row_bytes = stage.stride() * sizeof(float);
  // Unsigned, so that one instruction makes the 64-bit address.
  const auto row = [=](unsigned number) {
    return table_quad(reinterpret_cast<const float*>(table + std::uint64_t{number} * row_bytes));
  };

  Quad<float> sums[kPixels] = {};
#pragma unroll(Sparse ? 1 : 3)
  for (int t = 0, terms = stage.mixed_terms(); t < terms; ++t) {
    const Quad<float> common = Sparse ? Quad<float>{} : row(t);
#pragma unroll
    for (int half = 0; half < kPixels; half += 4) {
      const int at = t * kPitch + column + half;
      const Quad<float> weights = quad_at(tile.weights + at);
      const Quad<std::int32_t> rows = Sparse ? quad_at(tile.rows + at) : Quad<std::int32_t>{};
#pragma unroll
      for (int p = 0; p < 4; ++p) {
        const Quad<float> values = Sparse ? row(rows[p]) : common;
        Quad<float>& sum = sums[half + p];
#pragma unroll
        for (int b = 0; b < 4; ++b) sum[b] = mul_add(weights[p], values[b], sum[b]);
      }
    }
  }

  const int pitch = pitch_for(width);
  float* slab = tile.staging->values + pixel_of_column(column) * pitch + band;
#pragma unroll
  for (int p = 0; p < kPixels; ++p) {
#pragma unroll
    for (int b = 0; b < 4; ++b) {
      if (band + b < width) slab[pixel_of_column(p) * pitch + b] = sums[p][b];
    }
  }
}

// A kind that does better another way overloads this.
template <class Kind>
RESPECTRA_DEVICE void mix(const Stage& stage, const Kind&, const Tile& tile, int first_band,
                          int width) {
  if (stage.sparse) {
    mix_rows<true>(stage, tile, first_band, width);
  } else {
    mix_rows<false>(stage, tile, first_band, width);
  }
}

}  // namespace respectra::cuda
