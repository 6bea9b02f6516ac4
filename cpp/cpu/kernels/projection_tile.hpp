// Expanding all of a tile's groups in one pass over the plan of products.
#pragma once

#include "cpu/kernels/tile.hpp"
#include "math/stages/projection.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

inline void encode_tile(const Stage& stage, const Projection& projection, const Tile& tile) {
  if (tile.groups() < kGroups) return encode_tile<Projection>(stage, projection, tile);
  Floats scales[kGroups];
  Column<Floats> seen{};
  for (int group = kGroups - 1; group >= 0; --group) {
    scales[group] = brightness_scale(stage, tile.pixels(group).channels);
    seen = rescaled(stage, tile.pixels(group), scales[group], tile.code(group)).channels;
  }
  expand<kGroups>(projection.single, seen, tile.code(0).weights);
  for (int group = 0; group < kGroups; ++group) {
    finish_code(stage, tile.pixels(group).channels, scales[group], tile.code(group));
  }
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
