// The nearest unit vector in any dimension. runtime/direction_tree.py builds the tables.
//
// A vector's sketch is its coordinates on seven principal axes, and the length of what is left.
// Two sketches are never further apart than their vectors, so a box around the sketches of a leaf
// (16 vectors) or a branch (16 leaves) bounds their distances from below. Boxes are opened nearest
// first, until none can hold anything nearer than the best so far.
#pragma once

#include "math/blocks.hpp"
#include "program/reader.hpp"

namespace respectra {

struct DirectionTree {
  static constexpr int kSketch = 8, kAxes = kSketch - 1, kMostBranches = 512;
  static constexpr int kBoxFloats = kSketch * 2 * kBlockSize;

  // The dimensions, padded with zeros to a multiple of four.
  int width;
  int branches;
  // (width, 7).
  const float* axes;
  // Blocks of (8, 2, 16) lows and highs: those of the branches, then those of each one's leaves.
  const float* boxes;
  // (leaves, width, 16) and (leaves, 16).
  const float* points;
  const std::int32_t* labels;

  RESPECTRA_INLINE int root_blocks() const { return (branches + kBlockSize - 1) / kBlockSize; }

  static DirectionTree read(const Reader& reader, int count, int dimensions) {
    DirectionTree tree{};
    tree.width = (dimensions + 3) / 4 * 4;
    tree.branches = reader.integer("branches", 1, kMostBranches);
    const std::int64_t slots = tree.branches * kBlockSize * kBlockSize;
    tree.axes = reader.array<float>("axes", tree.width * kAxes);
    tree.boxes = reader.array<float>("boxes", (tree.root_blocks() + tree.branches) * kBoxFloats);
    tree.points = reader.array<float>("points", slots * tree.width);
    tree.labels = reader.indices("labels", slots, count);
    return tree;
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

// A box's number rides in the lowest bits of its bound, so that one minimum finds both.
inline constexpr int kBoxNumberMask = DirectionTree::kMostBranches - 1;

// Squared distances to a block of boxes, which are numbered from `first`.
template <class V>
RESPECTRA_INLINE Candidates<V> box_bounds(const float* boxes, int first, Lane sketch) {
  using Bits = IndexOf<V>;
  Candidates<V> bounds;
  // Not zero, because a number alone would be a denormal.
  for (V& part : bounds.part) part = splat<V>(kTiny);
  for (int s = 0; s < DirectionTree::kSketch; ++s, boxes += 2 * kBlockSize) {
    const V value = splat<V>(sketch[s]);
    for (int p = 0; p < bounds.kParts; ++p) {
      const float* low = boxes + p * kWidth<V>;
      const V gap = value - min(max(value, load<V>(low)), load<V>(low + kBlockSize));
      bounds.part[p] = mul_add(gap, gap, bounds.part[p]);
    }
  }
  for (int p = 0; p < bounds.kParts; ++p) {
    const Bits numbers = first + from_lanes<Bits>([&](int lane) { return p * kWidth<V> + lane; });
    const Bits bits = reinterpret<Bits>(bounds.part[p]);
    bounds.part[p] = reinterpret<V>((bits & ~kBoxNumberMask) | numbers);
  }
  return bounds;
}

// Strikes out the nearest box and gives its number, or -1 if it cannot beat `nearest`.
template <class V>
RESPECTRA_INLINE int take_box(Candidates<V>* bounds, int blocks, const Nearest<V>& nearest) {
  V least = least_part(bounds[0]);
  for (int b = 1; b < blocks; ++b) least = min(least, least_part(bounds[b]));
  least = extreme_lane<true>(least);
  const auto bits = reinterpret<std::int32_t>(lane_value(least, 0));
  if (!(reinterpret<float>(bits & ~kBoxNumberMask) < lane_value(nearest.square, 0))) return -1;
  for (int b = 0; b < blocks; ++b) {
    for (V& part : bounds[b].part) part = part == least ? splat<V>(kInfinity) : part;
  }
  return bits & kBoxNumberMask;
}

template <class V>
RESPECTRA_INLINE int search_tree(const DirectionTree& tree, Lane key, Lane sketch) {
  constexpr int kBoxFloats = DirectionTree::kBoxFloats;
  // Enough independent sums to hide the latency of a multiply-add.
  constexpr int kChains = kWidth<V> >= 8 ? 4 : kWidth<V> == 4 ? 2 : 1;
  const int blocks = tree.root_blocks();
  Candidates<V> branches[DirectionTree::kMostBranches / kBlockSize];
  int b = 0;
  do {
    branches[b] = box_bounds<V>(tree.boxes + b * kBoxFloats, b * kBlockSize, sketch);
  } while (++b < blocks);

  Nearest<V> nearest;
  for (int branch; (branch = take_box(branches, blocks, nearest)) >= 0 && branch < tree.branches;) {
    Candidates<V> leaves = box_bounds<V>(tree.boxes + (blocks + branch) * kBoxFloats, 0, sketch);
    for (int leaf; (leaf = take_box(&leaves, 1, nearest)) >= 0;) {
      const std::int64_t first = (branch * kBlockSize + leaf) * kBlockSize;
      const float* points = tree.points + first * tree.width;
      nearest.offer({square_distances<V, kChains>(points, tree.width, key), tree.labels + first});
    }
  }
  return nearest.label();
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
