// The nearest unit vector in three dimensions. runtime/direction_grid.py builds the tables.
//
// Each octant's chromaticities are cut into tiles, and each tile into as many cells as it needs.
// A cell lists every vector that is nearest anywhere within it: nearly always one block.
#pragma once

#include "math/blocks.hpp"
#include "program/reader.hpp"

namespace respectra {

struct DirectionGrid {
  // An octant is 2^6 tiles a side, and a tile up to 2^6 cells.
  static constexpr int kBits = 6, kTiles = 8 << (2 * kBits);

  // Eight times each tile's first cell, plus the base-2 logarithm of its cells a side.
  const std::int32_t* tiles;
  // Each cell's first block.
  const std::int32_t* cells;
  // Whether each block's list goes on in the next.
  const std::uint8_t* continues;
  // (blocks, 3, 16) and (blocks, 16).
  const float* points;
  const std::int32_t* labels;

  static DirectionGrid read(const Reader& reader, int count) {
    const auto continues = reader.view<std::uint8_t>("continues");
    const auto blocks = static_cast<std::int64_t>(continues.size());
    const auto cells = static_cast<std::int64_t>(reader.view<std::int32_t>("cells").size());
    reader.check(blocks > 0 && blocks <= 1 << 24 && !continues.back(), "continues", "never ends");
    bool inside = true;
    for (const std::int32_t tile : reader.view<std::int32_t>("tiles")) {
      inside &= tile >= 0 && (tile & 7) <= kBits && (tile >> 3) + (1 << 2 * (tile & 7)) <= cells;
    }
    reader.check(inside, "tiles", "holds an index out of range");
    return {reader.array<std::int32_t>("tiles", kTiles), reader.indices("cells", cells, blocks),
            reader.array<std::uint8_t>("continues", blocks),
            reader.array<float>("points", blocks * 3 * kBlockSize),
            reader.indices("labels", blocks * kBlockSize, count)};
  }
};

inline namespace RESPECTRA_ISA {

// The first block of each unit key's cell.
template <class V>
RESPECTRA_INLINE IndexOf<V> first_blocks(const DirectionGrid& grid, Column<V> key) {
  using Index = IndexOf<V>;
  constexpr int kBits = DirectionGrid::kBits, kSide = 1 << (2 * kBits), kMask = (1 << kBits) - 1;
  const V x = key[0], y = key[1], z = key[2];
  const V scale = float{kSide} / (abs(x) + abs(y) + abs(z));
  const Index i = convert<Index>(clamp(abs(x) * scale, 0, kSide - 1));
  const Index j = convert<Index>(clamp(abs(y) * scale, 0, kSide - 1));
  const auto sign = [](V value, int bit) { return (reinterpret<Index>(value) >> 31) & bit; };
  const Index octant = sign(x, 1) | sign(y, 2) | sign(z, 4);
  const Index number = (octant << 2 * kBits) | (i & ~kMask) | (j >> kBits);
  const Index tile = gather<Index>(grid.tiles, number);
  const Index depth = tile & 7, coarseness = kBits - depth;
  const Index within = ((i & kMask) >> coarseness << depth) | ((j & kMask) >> coarseness);
  return gather<Index>(grid.cells, (tile >> 3) + within);
}

// One pixel's list, with lanes as candidates.
template <class V>
RESPECTRA_INLINE Contenders<V> scan_list(const DirectionGrid& grid, std::int64_t block, Lane key) {
  const auto scan = [&]() __attribute__((always_inline)) {
    const auto squares = square_distances<V, 1>(grid.points + block * 3 * kBlockSize, 3, key);
    return Contenders<V>::of(squares, grid.labels + block * kBlockSize);
  };
  Contenders<V> best = scan();
  while (grid.continues[block]) [[unlikely]] {
    ++block;
    best.offer(scan());
  }
  return best;
}

// Searches the lists of `Count` pixels from `first`. Each round of a knock-out halves a pixel's
// lanes and packs twice the pixels in a vector, so at the end lane i holds pixel i's winner.
template <class V, int Count = kWidth<V>>
RESPECTRA_INLINE Contenders<V> search_lists(const DirectionGrid& grid, const std::int32_t* blocks,
                                            Column<V> key, int first = 0) {
  if constexpr (Count == 1) {
    return scan_list<V>(grid, blocks[first], lane_of(key, first));
  } else {
    using Bits = IndexOf<V>;
    constexpr int kHalf = Count / 2;
    const Contenders<V> a = search_lists<V, kHalf>(grid, blocks, key, first);
    const Contenders<V> b = search_lists<V, kHalf>(grid, blocks, key, first + kHalf);
    const Bits upper = from_lanes<Bits>([](int lane) { return lane & kHalf ? -1 : 0; });
    const auto across = [](auto value) {
      return from_lanes<decltype(value)>([&](int lane) { return value[lane ^ kHalf]; });
    };
    const V own = upper ? b.cost : a.cost, rival = across(upper ? a.cost : b.cost);
    // Squares order as their bits do. The lower lane wins a tie, wherever the pixel is.
    const Bits beaten = reinterpret<Bits>(rival) + upper < reinterpret<Bits>(own);
    return {min(own, rival), beaten  ? across(upper ? a.label : b.label)
                             : upper ? b.label
                                     : a.label};
  }
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
