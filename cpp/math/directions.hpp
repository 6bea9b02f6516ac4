// The exact search for the vector at the least angle to a key. The twin of runtime/directions.py.
#pragma once

#include "math/direction_grid.hpp"
#include "math/direction_tree.hpp"

namespace respectra {

struct Directions {
  int count, dimensions;
  // Three dimensions use the grid, and any other number the tree.
  DirectionGrid grid;
  DirectionTree tree;

  static Directions read(const Reader& reader, int dimensions) {
    Directions directions{reader.integer("directions", 1, 1 << 17), dimensions, {}, {}};
    if (dimensions == 3) {
      directions.grid = DirectionGrid::read(reader, directions.count);
    } else {
      directions.tree = DirectionTree::read(reader, directions.count, dimensions);
    }
    return directions;
  }

  // Room for a key and the search's scratch after it.
  RESPECTRA_INLINE int slots() const { return dimensions == 3 ? 3 : tree.width + tree.kSketch; }
  int work() const { return dimensions == 3 ? 300 : 2000 + 100 * dimensions; }
};

inline namespace RESPECTRA_ISA {

template <class V>
RESPECTRA_INLINE V peak_of(Column<V> values, int count) {
  V peak{};
  for (int i = 0; i < count; ++i) peak = max(abs(values[i]), peak);
  return peak;
}

// Scales a key to unit length, and gives its largest magnitude before that, or NaN if it was not
// finite. Nothing overflows or underflows on the way.
template <class V>
RESPECTRA_INLINE V normalise(Column<V> key, int dimensions) {
  const V peak = peak_of(key, dimensions);
  V square{};
  const V coarse = 1 / clamp(peak, kTiny, 0x1p125f);
  for (int d = 0; d < dimensions; ++d) square = mul_add(key[d] * coarse, key[d] * coarse, square);
  const V fine = 1 / sqrt(max(square, splat<V>(kTiny)));
  for (int d = 0; d < dimensions; ++d) key[d] = key[d] * coarse * fine;
  return square < kInfinity ? peak : splat<V>(kNan);
}

template <class V>
struct Match {
  // 0 for a key with no direction: zero, or not finite.
  IndexOf<V> label;
  // The key's largest magnitude, or NaN if it was not finite.
  V peak;
};

// The first half of a search of the grid. It is one long chain of latencies, so the CPU does it for
// a whole tile before the second half.
template <class V>
struct LocatedKey {
  const DirectionGrid* grid;
  Column<V> unit;
  V peak;
  std::int32_t blocks[kWidth<V>];

  LocatedKey() = default;
  RESPECTRA_INLINE LocatedKey(const DirectionGrid& searched, Column<V> key)
      : grid(&searched), unit(key), peak(normalise(key, 3)) {
    store(blocks, first_blocks(searched, key));
  }
};

template <class V>
RESPECTRA_INLINE Match<V> match(const LocatedKey<V>& located, Column<V>) {
  const DirectionGrid grid = *located.grid;
  const IndexOf<V> label = search_lists(grid, located.blocks, located.unit).label;
  return {located.peak > 0 ? label : IndexOf<V>{}, located.peak};
}

// Makes a key ready for the tree: of unit length, padded, and followed by its sketch. Gives its
// peak.
template <class V>
RESPECTRA_INLINE V sketch_key(const Directions& directions, Column<V> key) {
  const DirectionTree tree = directions.tree;
  const V peak = normalise(key, directions.dimensions);
  for (int d = directions.dimensions; d < tree.width; ++d) key[d] = V{};
  draw_sketch(tree, key, key.from(tree.width));
  return peak;
}

// Searches for the sketched keys of `Groups` adjacent groups of lanes. A zero key is equally far
// from everything, so it is left out: no box could be ruled out.
template <int Groups, class V>
RESPECTRA_INLINE void search_sketched(const DirectionTree tree, Column<V> keys, const V* peaks,
                                      IndexOf<V>* labels) {
  const auto query = [=](int lane) {
    return DistanceQuery<V>{tree.width, lane_of(keys, lane), lane_of(keys.from(tree.width), lane)};
  };
  search_lanes<V, Groups>(tree, peaks, query, labels);
}

// `key` has `directions.slots()` values, and all of them are overwritten.
template <class V>
RESPECTRA_INLINE Match<V> match(const Directions& directions, Column<V> key) {
  if (directions.dimensions == 3) return match(LocatedKey<V>(directions.grid, key), key);
  Match<V> found{{}, sketch_key(directions, key)};
  search_sketched<1>(directions.tree, key, &found.peak, &found.label);
  return found;
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
