// The nearest unit vector in any dimension.
//
// A vector's sketch is its coordinates on seven principal axes, and the length of what is left.
// Two sketches are never further apart than their vectors, so the boxes are drawn around sketches.
#pragma once

#include "math/box_tree.hpp"

namespace respectra {

struct DirectionTree : BoxTree {
  // Each side of a box is its low end and its high end.
  static constexpr int kSketch = 8, kAxes = kSketch - 1, kBoxFloats = kSketch * 2 * kBlockSize;

  // (width, 7).
  const float* axes;

  static DirectionTree read(const Reader& reader, int count, int dimensions) {
    return {BoxTree::read(reader, count, dimensions, kSketch),
            reader.array<float>("axes", width_for(dimensions) * kAxes)};
  }
};

inline namespace RESPECTRA_ISA {

template <class V>
RESPECTRA_INLINE void draw_sketch(const DirectionTree& tree, Column<V> key, Column<V> sketch) {
  constexpr int kAxes = DirectionTree::kAxes;
  V along[kAxes] = {}, rest{};
  for (int d = 0; d < tree.width; ++d) {
    for (int a = 0; a < kAxes; ++a) {
      along[a] = mul_add(key[d], splat<V>(tree.axes[d * kAxes + a]), along[a]);
    }
  }
  for (int a = 0; a < kAxes; ++a) {
    sketch[a] = along[a];
    along[a] = -along[a];
  }
  // One minus the squares above would lose a small remainder to rounding.
  for (int d = 0; d < tree.width; ++d) {
    V left = key[d];
    for (int a = 0; a < kAxes; ++a) {
      left = mul_add(along[a], splat<V>(tree.axes[d * kAxes + a]), left);
    }
    rest = mul_add(left, left, rest);
  }
  sketch[kAxes] = sqrt(rest);
}

// The cost is the squared distance.
template <class V>
struct DistanceQuery {
  int width;
  Lane key, sketch;

  RESPECTRA_INLINE Candidates<V> bounds(const float* boxes) const {
    Candidates<V> sums;
    for (V& part : sums.part) part = splat<V>(kTiny);
    for (int s = 0; s < DirectionTree::kSketch; ++s, boxes += 2 * kBlockSize) {
      const V value = splat<V>(sketch[s]);
      for (int p = 0; p < sums.kParts; ++p) {
        const float* low = boxes + p * kWidth<V>;
        const V gap = value - min(max(value, load<V>(low)), load<V>(low + kBlockSize));
        sums.part[p] = mul_add(gap, gap, sums.part[p]);
      }
    }
    return sums;
  }

  RESPECTRA_INLINE Candidates<V> costs(const float* points) const {
    // The width of 31 bands, as a constant, unrolls the loop.
    return width == 32 ? square_distances<V>(points, 32, key)
                       : square_distances<V>(points, width, key);
  }
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
