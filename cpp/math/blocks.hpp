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

// All the lanes joined by `join`, in every lane.
template <class V, class Join, int Step = kWidth<V> / 2>
RESPECTRA_INLINE V fold_lanes(V value, Join join) {
  if constexpr (Step == 0) {
    return value;
  } else {
    const V other = from_lanes<V>([&](int lane) { return value[lane ^ Step]; });
    return fold_lanes<V, Join, Step / 2>(join(value, other), join);
  }
}

template <class V>
RESPECTRA_INLINE V least_lane(V value) {
  return fold_lanes(value, [](V a, V b) { return min(a, b); });
}

template <class V>
RESPECTRA_INLINE V least_part(const Candidates<V>& block) {
  V least = block.part[0];
  for (int p = 1; p < block.kParts; ++p) least = min(least, block.part[p]);
  return least;
}

// Enough independent sums to hide the latency of a multiply-add. It divides 4.
template <class V>
inline constexpr int kChains = kWidth<V> >= 8   ? 4
                               : kWidth<V> == 4 ? 2
                                                : 1;

// Accumulates `add(key[i], rows[i], sum)` over `count` rows of 16, a multiple of `Chains`.
template <class V, int Chains = kChains<V>, class Add>
RESPECTRA_INLINE Candidates<V> sum_over_rows(const float* rows, int stride, int count, Lane key,
                                             Add add) {
  // Named sums stay in registers, where GCC would keep an array of them in memory.
  Candidates<V> a{}, b{}, c{}, d{};
  const auto step = [&](Candidates<V>& sums, int i) {
    for (int p = 0; p < sums.kParts; ++p) {
      const V row = load<V>(rows + i * stride + p * kWidth<V>);
      sums.part[p] = add(splat<V>(key[i]), row, sums.part[p]);
    }
  };
  int i = 0;
  do {
    step(a, i);
    if constexpr (Chains > 1) step(b, i + 1);
    if constexpr (Chains > 2) step(c, i + 2), step(d, i + 3);
  } while ((i += Chains) < count);
  for (int p = 0; p < a.kParts; ++p) {
    if constexpr (Chains > 1) a.part[p] += b.part[p];
    if constexpr (Chains > 2) a.part[p] += c.part[p] + d.part[p];
  }
  return a;
}

// Differences, not inner products: float32 could not tell neighbours 3e-4 apart by those.
template <class V, int Chains = kChains<V>>
RESPECTRA_INLINE Candidates<V> square_distances(const float* points, int dimensions, Lane key) {
  return sum_over_rows<V, Chains>(points, kBlockSize, dimensions, key,
                                  [](V a, V b, V sum) { return mul_add(a - b, a - b, sum); });
}

// The cheapest candidate so far in each lane.
template <class V>
struct Contenders {
  V cost;
  IndexOf<V> label;

  RESPECTRA_INLINE static Contenders of(const Candidates<V>& costs, const std::int32_t* labels) {
    Contenders best{costs.part[0], load<IndexOf<V>>(labels)};
    for (int p = 1; p < costs.kParts; ++p) {
      best.offer({costs.part[p], load<IndexOf<V>>(labels + p * kWidth<V>)});
    }
    return best;
  }

  RESPECTRA_INLINE void offer(const Contenders& other) {
    label = other.cost < cost ? other.label : label;
    cost = min(other.cost, cost);
  }

  // Of lanes that tie, the one with the highest label.
  RESPECTRA_INLINE int winner() const {
    const IndexOf<V> tied = cost == least_lane(cost) ? label : IndexOf<V>{};
    return lane_value(fold_lanes(tied, [](IndexOf<V> a, IndexOf<V> b) { return max(a, b); }), 0);
  }
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
