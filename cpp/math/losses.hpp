// The weights that turn relative losses into weighted least squares. Thesis, section 4.4.
#pragma once

#include "math/lanes.hpp"

namespace respectra {

// A measurement this many times below what its colour implies is a dead sensor element. Under one
// in 10,000 sound entries of the CAVE scenes is.
inline constexpr double kDeadRatio = 10;
// Algorithm 1's epsilon: smaller relative errors are reweighted as if they were this.
inline constexpr double kLeastDeviation = 1e-6;

inline namespace RESPECTRA_ISA {

// What makes an entry's error relative: 1 / |truth|, but at most 1 / floor. It is 0, which leaves
// the entry out, if the truth is far below an `expected` value that is itself above the floor.
template <class V>
RESPECTRA_INLINE V relative_scale(V truth, V expected, ScalarOf<V> floor) {
  const V divisor = max(abs(truth), splat<V>(floor));
  const V ceiling = max(truth * kDeadRatio, splat<V>(floor));
  return ((expected <= ceiling) & (divisor > 0)) ? 1 / divisor : V{};
}

template <class V>
RESPECTRA_INLINE V deviation(V estimate, V truth, V scale) {
  return abs(estimate - truth) * scale;
}

// The factor on a squared error that makes it touch the absolute error at `deviation`.
template <class V>
RESPECTRA_INLINE V reweighting(V deviation) {
  return 1 / max(deviation, splat<V>(kLeastDeviation));
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
