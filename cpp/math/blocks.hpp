// Sixteen candidates of a search at once, with lanes as candidates.
#pragma once

#include "math/stage.hpp"

namespace respectra {

inline constexpr int kBlockSize = 16;

inline namespace RESPECTRA_ISA {

template <class V>
struct Candidates {
  static constexpr int kParts = kBlockSize / kWidth<V>;
  V part[kParts];
};

// One pixel's values within a column whose lanes are pixels.
struct Lane {
  const float* data;
  int stride;
  RESPECTRA_INLINE float operator[](int i) const { return data[i * stride]; }
};

template <class V>
RESPECTRA_INLINE Lane lane_of(Column<V> column, int lane) {
  return {reinterpret_cast<const float*>(column.data) + lane, column.stride * kWidth<V>};
}

template <class V>
RESPECTRA_INLINE ScalarOf<V> lane_value(V value, [[maybe_unused]] int lane) {
  if constexpr (kWidth<V> == 1) {
    return value;
  } else {
    return value[lane];
  }
}

// The least or the greatest lane, in every lane.
template <bool Least, class V, int Step = kWidth<V> / 2>
RESPECTRA_INLINE V extreme_lane(V value) {
  if constexpr (Step == 0) {
    return value;
  } else {
    const V other = from_lanes<V>([&](int lane) { return value[lane ^ Step]; });
    return extreme_lane<Least, V, Step / 2>(Least ? min(value, other) : max(value, other));
  }
}

template <class V>
RESPECTRA_INLINE V least_part(const Candidates<V>& block) {
  V least = block.part[0];
  for (int p = 1; p < block.kParts; ++p) least = min(least, block.part[p]);
  return least;
}

// Squared distances to (dimensions, 16) points; `dimensions` is a multiple of `Chains`.
//
// Differences, not dot products: float32 could not tell neighbours 3e-4 apart by those.
template <class V, int Chains>
RESPECTRA_INLINE Candidates<V> square_distances(const float* points, int dimensions, Lane key) {
  constexpr int kParts = Candidates<V>::kParts;
  Candidates<V> sums[Chains];
  for (int c = 0; c < Chains; ++c) {
    for (int p = 0; p < kParts; ++p) {
      const V gap = key[c] - load<V>(points + c * kBlockSize + p * kWidth<V>);
      sums[c].part[p] = gap * gap;
    }
  }
  for (int d = Chains; d < dimensions; d += Chains) {
    for (int c = 0; c < Chains; ++c) {
      for (int p = 0; p < kParts; ++p) {
        const V gap = key[d + c] - load<V>(points + (d + c) * kBlockSize + p * kWidth<V>);
        sums[c].part[p] = mul_add(gap, gap, sums[c].part[p]);
      }
    }
  }
  for (int half = Chains / 2; half > 0; half /= 2) {
    for (int c = 0; c < half; ++c) {
      for (int p = 0; p < kParts; ++p) sums[c].part[p] += sums[c + half].part[p];
    }
  }
  return sums[0];
}

// The nearest candidate so far.
template <class V>
struct Nearest {
  using Labels = IndexOf<V>;

  // In every lane.
  V square = splat<V>(kInfinity);
  // In some lane; the others hold zero, or a label that ties with it.
  Labels labels{};

  RESPECTRA_INLINE Nearest() {}
  RESPECTRA_INLINE Nearest(const Candidates<V>& squares, const std::int32_t* block_labels)
      : square(extreme_lane<true>(least_part(squares))) {
    for (int p = 0; p < squares.kParts; ++p) {
      const Labels part = load<Labels>(block_labels + p * kWidth<V>);
      const Labels winners = squares.part[p] == square ? part : Labels{};
      labels = p ? max(labels, winners) : winners;
    }
  }

  RESPECTRA_INLINE void offer(const Nearest& other) {
    labels = other.square < square ? other.labels : labels;
    square = min(other.square, square);
  }

  RESPECTRA_INLINE int label() const { return lane_value(extreme_lane<false>(labels), 0); }
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
