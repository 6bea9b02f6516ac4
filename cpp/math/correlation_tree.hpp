// The atom with the largest |inner product| with a pursuit's residual.
//
// A residual is almost at right angles to every atom, so distances rule out next to nothing. The
// boxes here are in coordinates where the atoms spread alike along every axis.
#pragma once

#include "math/box_tree.hpp"

namespace respectra {

struct CorrelationTree {
  // Each side of a box is its centre and its half width.
  BoxTree tree;
  // (width, width): takes a residual to the boxes' coordinates, keeping its inner products.
  const float* transform;

  static CorrelationTree read(const Reader& reader, int count, int dimensions) {
    const int width = BoxTree::width_for(dimensions);
    return {BoxTree::read(reader, count, dimensions, width),
            reader.array<float>("transform", width * width)};
  }
};

inline namespace RESPECTRA_ISA {

// The cost is minus the correlation.
template <class V>
struct CorrelationQuery {
  int width;
  Lane residual, transformed, magnitudes;

  RESPECTRA_INLINE static Candidates<V> products(const float* rows, int stride, int count,
                                                 Lane key) {
    return sum_over_rows<V>(rows, stride, count, key,
                            [](V a, V b, V sum) { return mul_add(a, b, sum); });
  }

  RESPECTRA_INLINE Candidates<V> bounds(const float* boxes) const {
    // Covers the bits that the box's number takes.
    constexpr float kSlack = 1.0002f;
    Candidates<V> centres = products(boxes, 2 * kBlockSize, width, transformed);
    const Candidates<V> spreads = products(boxes + kBlockSize, 2 * kBlockSize, width, magnitudes);
    for (int p = 0; p < centres.kParts; ++p) {
      centres.part[p] =
          mul_add(abs(centres.part[p]) + spreads.part[p], splat<V>(-kSlack), splat<V>(-kTiny));
    }
    return centres;
  }

  RESPECTRA_INLINE Candidates<V> costs(const float* points) const {
    Candidates<V> found = products(points, kBlockSize, width, residual);
    for (V& part : found.part) part = -abs(part);
    return found;
  }
};

// `key` has room for three times the tree's width. Lanes where `wanted` is zero get atom 0.
template <class V>
RESPECTRA_INLINE IndexOf<V> most_correlated(const CorrelationTree& atoms, Column<V> key,
                                            int dimensions, V wanted) {
  const BoxTree tree = atoms.tree;
  const Column<V> transformed = key.from(tree.width), magnitudes = key.from(2 * tree.width);
  for (int d = dimensions; d < tree.width; ++d) key[d] = V{};
  for (int first = 0; first < tree.width; first += 4) {
    V sums[4] = {};
    for (int d = 0; d < dimensions; ++d) {
      const float* row = atoms.transform + d * tree.width + first;
      for (int s = 0; s < 4; ++s) sums[s] = mul_add(key[d], splat<V>(row[s]), sums[s]);
    }
    for (int s = 0; s < 4; ++s) magnitudes[first + s] = abs(transformed[first + s] = sums[s]);
  }
  const auto query = [&](int lane) {
    return CorrelationQuery<V>{tree.width, lane_of(key, lane), lane_of(transformed, lane),
                               lane_of(magnitudes, lane)};
  };
  IndexOf<V> labels;
  search_lanes<V, 1>(tree, &wanted, query, &labels);
  return labels;
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
