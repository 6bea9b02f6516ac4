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
    tree.boxes =
        reader.array<float>("boxes", (tree.root_blocks() + tree.branches) * tree.box_floats);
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

// Strikes out the cheapest box and gives its number, or -1 if it cannot beat every lane of `best`.
// Blocks of bounds are `stride` apart.
template <class V>
RESPECTRA_INLINE int take_box(Candidates<V>* bounds, int blocks, int stride, V best) {
  V least = least_part(bounds[0]);
  for (int b = 1; b < blocks; ++b) least = min(least, least_part(bounds[b * stride]));
  least = least_lane(least);
  for (int b = 0; b < blocks; ++b) {
    for (V& part : bounds[b * stride].part) part = part == least ? splat<V>(kInfinity) : part;
  }
  const auto bits = reinterpret<IndexOf<V>>(least);
  const bool beaten = any(!(reinterpret<V>(bits & ~kBoxNumberMask) < best));
  return (lane_value(bits, 0) & kBoxNumberMask) | -int{beaten};
}

// The searches that wait for one kind of step.
template <int Most>
struct Queue {
  int count = 0;
  int searches[Most + 1];

  RESPECTRA_INLINE void add_if(bool wanted, int search) {
    searches[count] = search;
    count += wanted;
  }
  template <class Step>
  RESPECTRA_INLINE void each(Step step) const {
    for (int i = 0, waiting = count; i < waiting; ++i) step(searches[i]);
  }
  // Moves each search on, by whether its box is one of `boxes`.
  RESPECTRA_INLINE void divide(const int* box, unsigned boxes, Queue& found, Queue& others) {
    each([&](int s) __attribute__((always_inline)) {
      const bool exists = static_cast<unsigned>(box[s]) < boxes;
      found.add_if(exists, s);
      others.add_if(!exists, s);
    });
    count = 0;
  }
};

// Up to `Most` searches, each for the label of its cheapest vector, which goes to `labels`.
// `query(search)` has `bounds(boxes)` and `costs(points)` for a block.
//
// One search is a chain of dependent steps and unpredictable branches. So each kind of step is
// taken for all the searches that wait for it, which the processor can overlap. Queues are filled
// in loops of their own, because a store whose address is late can hold up every load after it.
template <class V, int Most, class QueryOf>
RESPECTRA_INLINE void search_tree(const BoxTree& tree, Queue<Most>& to_branch, QueryOf query,
                                  std::int32_t* labels) {
  const int blocks = tree.root_blocks();
  Candidates<V> branches[BoxTree::kMostBranches / kBlockSize * Most], leaves[Most];
  Contenders<V> best[Most];
  int branch[Most], leaf[Most];
  to_branch.each([&](int s) __attribute__((always_inline)) {
    best[s] = {splat<V>(kInfinity), IndexOf<V>{}};
    int b = 0;
    do {
      const float* boxes = tree.boxes + b * tree.box_floats;
      branches[b * Most + s] = numbered(query(s).bounds(boxes), b * kBlockSize);
    } while (++b < blocks);
  });

  Queue<Most> to_leaf, to_scan, done;
  while (to_branch.count) {
    to_branch.each([&](int s) __attribute__((always_inline)) {
      branch[s] = blocks == 2 ? take_box(branches + s, 2, Most, best[s].cost)
                              : take_box(branches + s, blocks, Most, best[s].cost);
    });
    to_branch.divide(branch, tree.branches, to_leaf, done);
    to_leaf.each([&](int s) __attribute__((always_inline)) {
      leaves[s] = numbered(query(s).bounds(tree.boxes + (blocks + branch[s]) * tree.box_floats), 0);
    });
    while (to_leaf.count) {
      to_leaf.each([&](int s) __attribute__((always_inline)) {
        leaf[s] = take_box(leaves + s, 1, 0, best[s].cost);
      });
      to_leaf.divide(leaf, kBlockSize, to_scan, to_branch);
      to_scan.each([&](int s) __attribute__((always_inline)) {
        const std::int64_t first = (branch[s] * kBlockSize + leaf[s]) * kBlockSize;
        const Candidates<V> costs = query(s).costs(tree.points + first * tree.width);
        best[s].offer(Contenders<V>::of(costs, tree.labels + first));
        to_leaf.add_if(true, s);
      });
      to_scan.count = 0;
    }
  }
  done.each([&](int s) __attribute__((always_inline)) { labels[s] = best[s].winner(); });
}

// A search for each lane of `Groups` adjacent groups where `wanted` is positive. Others get 0.
template <class V, int Groups, class QueryOf>
RESPECTRA_INLINE void search_lanes(const BoxTree& tree, const V* wanted, QueryOf query,
                                   IndexOf<V>* labels) {
  constexpr int kMost = Groups * kWidth<V>;
  Queue<kMost> searches;
  std::int32_t found[kMost] = {};
  for (int s = 0; s < kMost; ++s) {
    searches.add_if(lane_value(wanted[s / kWidth<V>], s % kWidth<V>) > 0, s);
  }
  search_tree<V>(tree, searches, query, found);
  for (int g = 0; g < Groups; ++g) labels[g] = load<IndexOf<V>>(found + g * kWidth<V>);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
