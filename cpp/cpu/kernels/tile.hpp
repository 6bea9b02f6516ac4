// A tile: the few pixels that pass through every stage together, without leaving the L1 cache.
#pragma once

#include "math/stage.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

inline constexpr int kLanes = kWidth<Floats>;
inline constexpr int kTile = kLanes == 4 ? 24 : 48;
inline constexpr int kGroups = kTile / kLanes;
inline constexpr int kLine = 64;

// `channels`, `weights` and `rows` hold value i of pixel p at [i * kTile + p]. Lanes past `count`,
// up to the end of their group, hold finite pixels whose results are dropped.
struct Tile {
  // The number of its first pixel in the image.
  std::int64_t first;
  int count;
  float* channels;
  float* weights;
  std::int32_t* rows;
  // The stage before's output, a padded row for each pixel.
  const float* previous;
  int previous_stride;
  float level;

  int groups() const { return (count + kLanes - 1) / kLanes; }

  template <class V, class T>
  static Column<V> column(T* values, int group) {
    return {reinterpret_cast<V*>(values) + group, kGroups};
  }
  Pixels<Floats> pixels(int group) const {
    return {column<Floats>(channels, group), previous + group * kLanes * previous_stride,
            previous_stride, level};
  }
  Code<Floats> code(int group) const {
    return {column<Floats>(weights, group), column<Ints>(rows, group)};
  }
};

// Codes a tile with lanes as pixels. A kind that does better another way overloads this.
template <class Kind>
void encode_tile(const Stage& stage, const Kind& kind, const Tile& tile) {
  for (int group = 0; group < tile.groups(); ++group) {
    encode_stage(stage, kind, tile.pixels(group), tile.code(group));
  }
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
