// Triangular interpolation over chromaticity. The twin of runtime/stages/lattice.py.
#pragma once

#include "math/elementary.hpp"
#include "math/stage.hpp"
#include "program/reader.hpp"

namespace respectra {

struct Lattice {
  static constexpr const char* kName = "lattice";

  const float* basis;
  int cells, layers;
  float first_octave, layers_per_octave;

  static Lattice read(const Reader& reader, Stage& stage) {
    // Row numbers are worked out in float32, which counts exactly this far and four times more.
    constexpr int kMostRows = 1 << 22;
    const Lattice lattice{reader.array<float>("basis", 9), reader.integer("cells", 1, 4096),
                          reader.integer("layers", 1, kMostRows), reader.real("first_octave"),
                          reader.real("layers_per_octave")};
    const std::int64_t vertices = (lattice.cells + 1) * (lattice.cells + 2) / 2;
    reader.check(
        stage.channels == 3 && stage.rows == vertices * lattice.layers && stage.rows <= kMostRows,
        "table", "does not match the lattice");
    stage.slots = stage.terms = lattice.layers > 1 ? 6 : 3;
    stage.sparse = true;
    stage.work = 64;
    return lattice;
  }
};

inline namespace RESPECTRA_ISA {

// The whole part of 0 <= x < 2^31.
template <class V>
RESPECTRA_INLINE V whole_part(V x) {
#if defined(RESPECTRA_X86) && RESPECTRA_LANE_BYTES == 32
  if constexpr (std::is_same_v<V, Floats>) return _mm256_floor_ps(x);
#endif
  return convert<V>(convert<IndexOf<V>>(x));
}

template <class V>
RESPECTRA_INLINE void encode(const Lattice& lattice, const Pixels<V>& pixels, const Code<V>& code) {
  const V red = pixels.channels[0], green = pixels.channels[1], blue = pixels.channels[2];
  V coordinates[3];
  for (int k = 0; k < 3; ++k) {
    const float* column = lattice.basis + k;
    const V partial = mul_add(green, splat<V>(column[3]), red * column[0]);
    coordinates[k] = max(mul_add(blue, splat<V>(column[6]), partial), V{});
  }
  const V total = coordinates[0] + coordinates[1] + coordinates[2];
  const float n = static_cast<float>(lattice.cells);
  // Just under n, so that rounding cannot carry a point off the triangle.
  const V reach = splat<V>(n * (1 - 0x1p-23f));
  // Black gives NaN here, which `min` replaces, and its weights are zero.
  const V u = min(coordinates[0] / total * n, reach);
  const V v = min(coordinates[1] / total * n, reach);

  const V i = whole_part(u);
  const V last_j = (n - 1) - i;
  const V j = min(whole_part(v), last_j);
  const V across = u - i, along = min(v - j, splat<V>(1));
  const V excess = across + along - 1;
  const auto upper = (excess > 0) & (j < last_j);
  V weights[3] = {abs(excess) * total, (upper ? 1 - along : across) * total,
                  (upper ? 1 - across : along) * total};

  // Line i of the triangle holds n + 1 - i vertices.
  const V here = mul_add(i, mul_add(i, splat<V>(-0.5f), splat<V>(n + 1.5f)), j);
  const V next_line = here + (last_j + 2);
  V rows[3] = {upper ? next_line + 1 : here, next_line, here + 1};

  if (lattice.layers > 1) {
    const float layers = static_cast<float>(lattice.layers);
    const V octave = log2(max(total / pixels.level, splat<V>(kTiny)));
    const V height =
        clamp((octave - lattice.first_octave) * lattice.layers_per_octave, 0, layers - 1);
    const V layer = whole_part(min(height, splat<V>(layers - 2)));
    const V above = height - layer;
    for (int k = 0; k < 3; ++k) {
      rows[k] = mul_add(rows[k], splat<V>(layers), layer);
      code.rows[3 + k] = convert<IndexOf<V>>(rows[k] + 1);
      code.weights[3 + k] = weights[k] * above;
      weights[k] *= 1 - above;
    }
  }
  for (int k = 0; k < 3; ++k) {
    code.rows[k] = convert<IndexOf<V>>(rows[k]);
    code.weights[k] = weights[k];
  }
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
