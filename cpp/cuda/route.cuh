// The search of math/direction_tree.hpp, by a whole warp for one pixel at a time.
//
// Lanes that each walked the tree alone would diverge, and read 32 cache lines with every load.
// Here a lane takes four of a block's 16 candidates in every eighth dimension, so that loads are
// contiguous and every branch is taken together.
#pragma once

#include "cuda/kinds.hpp"
#include "cuda/tile.cuh"

namespace respectra::cuda {

// Squared distances are compared by their bits, which keep their order.
class WarpSearch {
 public:
  RESPECTRA_DEVICE explicit WarpSearch(const DirectionTree& tree)
      : tree_(tree),
        lane_(threadIdx.x),
        dimension_(lane_ / 4),
        quad_(lane_ % 4 * 4),
        candidate_(quad_ + lane_ / 8) {}

  // `key` is a unit vector, followed by its sketch. Every lane gets the nearest one's slot.
  RESPECTRA_DEVICE int nearest_slot(Column<float> key) const {
    const float sketch = key[tree_.width + dimension_];
    const int blocks = tree_.root_blocks();
    // Each lane reads only what it wrote, so nothing here needs a barrier.
    const Column<unsigned> branches{
        reinterpret_cast<unsigned*>(shared_memory<Staging>()->values) + lane_, kWarp};
    for (int b = 0; b < blocks; ++b) branches[b] = bound(b, b * kBlockSize, sketch);

    unsigned best = reinterpret<unsigned>(kInfinity), own_best = best, own_slot = 0;
    while (true) {
      unsigned least = kOpened;
#pragma unroll 1
      for (int b = 0; b < blocks; ++b) least = min(least, branches[b]);
      const int branch = take(least, best);
      if (branch < 0 || branch >= tree_.branches) break;
      if (branch % kBlockSize == candidate_) branches[branch / kBlockSize] = kOpened;

      unsigned leaves = bound(blocks + branch, 0, sketch);
      for (int leaf; (leaf = take(leaves, best)) >= 0;) {
        if (leaf == candidate_) leaves = kOpened;
        const int first = (branch * kBlockSize + leaf) * kBlockSize;
        const unsigned square = square_distance(first, key);
        if (square < own_best) {
          own_best = square;
          own_slot = first + candidate_;
        }
        best = warp_min(own_best);
      }
    }
    return static_cast<int>(warp_min(own_best == best ? own_slot : kOpened));
  }

 private:
  static_assert(kBlockSize == 16 && DirectionTree::kSketch == 8);
  static_assert(DirectionTree::kMostBranches / kBlockSize <= kSlab);
  static constexpr unsigned kOpened = 0xffffffff;

  // The number of the nearest box, or -1 if it cannot hold anything nearer than `best`.
  RESPECTRA_DEVICE static int take(unsigned own_bound, unsigned best) {
    const unsigned least = warp_min(own_bound);
    return (least & ~kBoxNumberMask) < best ? static_cast<int>(least & kBoxNumberMask) : -1;
  }

  // Sums over the eight lanes that share four candidates, leaving each with `candidate_`'s total.
  RESPECTRA_DEVICE unsigned total(const Quad<float>& parts) const {
    const auto halve = [&](float low, float high, int bit) {
      const bool upper = lane_ & bit;
      return (upper ? high : low) + __shfl_xor_sync(kWholeWarp, upper ? low : high, bit);
    };
    const float even = halve(parts[0], parts[2], 16), odd = halve(parts[1], parts[3], 16);
    const float half = halve(even, odd, 8);
    return reinterpret<unsigned>(half + __shfl_xor_sync(kWholeWarp, half, 4));
  }

  // The squared distance to this lane's box of a block, with its number in the lowest bits.
  RESPECTRA_DEVICE unsigned bound(int block, int first_number, float sketch) const {
    const float* lows =
        tree_.boxes + block * DirectionTree::kBoxFloats + dimension_ * 2 * kBlockSize + quad_;
    const Quad<float> low = table_quad(lows), high = table_quad(lows + kBlockSize);
    Quad<float> squares;
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      const float gap = sketch - fminf(fmaxf(sketch, low[c]), high[c]);
      squares[c] = gap * gap;
    }
    return (total(squares) & ~kBoxNumberMask) | (first_number + candidate_);
  }

  RESPECTRA_DEVICE unsigned square_distance(int first_slot, Column<float> key) const {
    constexpr int kStep = 8, kUsualWidth = 32;
    const float* points = tree_.points + std::int64_t{first_slot} * tree_.width + 4 * lane_;
    const Column<float> own = key.from(dimension_);
    Quad<float> squares = {};
    const auto add = [&](int d) {
      const Quad<float> quad = table_quad(points + d * kBlockSize);
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        const float gap = own[d] - quad[c];
        squares[c] = mul_add(gap, gap, squares[c]);
      }
    };
    // For 31 bands, all four loads are then in flight at once.
    if (tree_.width == kUsualWidth) {
#pragma unroll
      for (int d = 0; d < kUsualWidth; d += kStep) add(d);
    } else {
#pragma unroll 2
      for (int d = 0; d < tree_.width - dimension_; d += kStep) add(d);
    }
    return total(squares);
  }

  const DirectionTree& tree_;
  int lane_, dimension_, quad_, candidate_;
};

// The twin of `match` in math/directions.hpp. The whole warp calls it.
RESPECTRA_DEVICE Match<float> match(const WarpRoute& kind, Column<float> key) {
  const DirectionTree& tree = kind.route.directions.tree;
  const float peak = sketch_key(kind.route.directions, key);
  // Lanes read each other's keys, and the search reuses the staging area.
  __syncwarp();

  const WarpSearch search(tree);
  const int lane = threadIdx.x;
  int own_slot = 0;
  for (unsigned todo = __ballot_sync(kWholeWarp, peak > 0); todo; todo &= todo - 1) {
    const int column = __ffs(static_cast<int>(todo)) - 1;
    const int slot = search.nearest_slot({key.data + (column - lane), kPitch});
    if (column == lane) own_slot = slot;
  }
  return {peak > 0 ? __ldg(tree.labels + own_slot) : 0, peak};
}

RESPECTRA_DEVICE void encode(const WarpRoute& kind, const Pixels<float>& pixels,
                             const Code<float>& code) {
  encode_route(kind.route, kind, pixels, code);
}

RESPECTRA_DEVICE void encode(const GridRoute& kind, const Pixels<float>& pixels,
                             const Code<float>& code) {
  // Stated here, so that the tree's search and its local array are left out of the kernel.
  Route route = kind.route;
  route.directions.dimensions = 3;
  encode(route, pixels, code);
}

}  // namespace respectra::cuda
