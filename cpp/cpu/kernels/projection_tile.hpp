// Expanding all of a tile's groups in one pass over the plan of products.
#pragma once

#include "cpu/kernels/tile.hpp"
#include "math/stages/projection.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

// `channels` and `weights` are laid out as a tile's are.
template <class V>
void expand_tile(const Stage& stage, const Projection& projection, V* channels, V* weights,
                 int count) {
  constexpr int kAll = kTile / kWidth<V>;
  const auto pixels = [=](int group) { return Pixels<V>{{channels + group, kAll}, nullptr, 0, 1}; };
  const auto code = [=](int group) { return Code<V>{{weights + group, kAll}, {}}; };
  if (count <= kTile - kWidth<V>) {
    for (int group = 0; group * kWidth<V> < count; ++group)
      encode_stage(stage, projection, pixels(group), code(group));
    return;
  }
  V scales[kAll];
  Column<V> seen{};
  for (int group = kAll - 1; group >= 0; --group) {
    scales[group] = brightness_scale(stage, pixels(group).channels);
    seen = rescaled(stage, pixels(group), scales[group], code(group)).channels;
  }
  expand<kAll>(projection.expansion<ScalarOf<V>>(), seen, code(0).weights);
  for (int group = 0; group < kAll; ++group)
    finish_code(stage, pixels(group).channels, scales[group], code(group));
}

inline void encode_tile(const Stage& stage, const Projection& projection, const Tile& tile) {
  if (projection.always_exact) return;
  expand_tile(stage, projection, tile.pixels(0).channels.data, tile.code(0).weights.data,
              tile.count);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
