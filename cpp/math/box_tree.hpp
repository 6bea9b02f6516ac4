// Branch and bound over vectors in leaves of 16, and leaves in branches of 16.
// runtime/direction_tree.py builds the tables.
//
// Each leaf and branch has a box, which bounds the costs of its vectors from below. Boxes are
// opened cheapest first, until none can hold anything cheaper than the best so far.
#pragma once

#include "math/blocks.hpp"
#include "program/reader.hpp"

namespace respectra {

struct BoxTree {
  static constexpr int kMostBranches = 512;

  // The vectors' dimensions, padded with zeros to a multiple of four.
  int width;
  int branches, box_floats;
  // Blocks of (sides, 2, 16): those of the branches, then those of each one's leaves.
  const float* boxes;
  // (leaves, width, 16) and (leaves, 16).
  const float* points;
  const std::int32_t* labels;

  RESPECTRA_INLINE int root_blocks() const { return (branches + kBlockSize - 1) / kBlockSize; }

  static int width_for(int dimensions) { return (dimensions + 3) / 4 * 4; }

  static BoxTree read(const Reader& reader, int count, int dimensions, int sides) {
    BoxTree tree{};
    tree.width = width_for(dimensions);
    tree.branches = reader.integer("branches", 1, kMostBranches);
    tree.box_floats = sides * 2 * kBlockSize;
    const std::int64_t slots = tree.branches * kBlockSize * kBlockSize;
    tree.boxes = reader.array<float>("boxes", (tree.root_blocks() + tree.branches) * tree.box_floats);
    tree.points = reader.array<float>("points", slots * tree.width);
    tree.labels = reader.indices("labels", slots, count);
    return tree;
  }
};

inline namespace RESPECTRA_ISA {

// A box's number replaces the lowest bits of its bound, so that one minimum finds both. That takes
// up to 6e-5 off the bound's magnitude, which must not be zero: a number alone is a denormal.
inline constexpr int kBoxNumberMask = BoxTree::kMostBranches - 1;

template <class V>
RESPECTRA_INLINE Candidates<V> numbered(Candidates<V> bounds, int first) {
  using Bits = IndexOf<V>;
  for (int p = 0; p < bounds.kParts; ++p) {
    const Bits numbers = first + from_lanes<Bits>([&](int lane) { return p * kWidth<V> + lane; });
    const Bits bits = reinterpret<Bits>(bounds.part[p]);
    bounds.part[p] = reinterpret<V>((bits & ~kBoxNumberMask) | numbers);
  }
  return bounds;
}

// Strikes out the cheapest box and gives its number, or -1 if it cannot beat `best`.
template <class V>
RESPECTRA_INLINE int take_box(Candidates<V>* bounds, int blocks, const Cheapest<V>& best) {
  V least = least_part(bounds[0]);
  for (int b = 1; b < blocks; ++b) least = min(least, least_part(bounds[b]));
  least = least_lane(least);
  const auto bits = reinterpret<std::int32_t>(lane_value(least, 0));
  if (!(reinterpret<float>(bits & ~kBoxNumberMask) < lane_value(best.cost, 0))) return -1;
  for (int b = 0; b < blocks; ++b) {
    for (V& part : bounds[b].part) part = part == least ? splat<V>(kInfinity) : part;
  }
  return bits & kBoxNumberMask;
}

// The label of the cheapest vector. `query` has `bounds(boxes)` and `costs(points)` for a block.
template <class V, class Query>
RESPECTRA_INLINE int search_tree(const BoxTree& tree, const Query& query) {
  const int blocks = tree.root_blocks();
  Candidates<V> branches[BoxTree::kMostBranches / kBlockSize];
  int b = 0;
  do {
    branches[b] = numbered(query.bounds(tree.boxes + b * tree.box_floats), b * kBlockSize);
  } while (++b < blocks);

  Cheapest<V> best;
  for (int branch; (branch = take_box(branches, blocks, best)) >= 0 && branch < tree.branches;) {
    Candidates<V> leaves = numbered(query.bounds(tree.boxes + (blocks + branch) * tree.box_floats), 0);
    for (int leaf; (leaf = take_box(&leaves, 1, best)) >= 0;) {
      const std::int64_t first = (branch * kBlockSize + leaf) * kBlockSize;
      best.offer({query.costs(tree.points + first * tree.width), tree.labels + first});
    }
  }
  return best.label();
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
