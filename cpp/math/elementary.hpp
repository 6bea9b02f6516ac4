// Base-2 exponential and logarithm over any lane type, within 2 units in the last place.
#pragma once

#include "math/lanes.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

template <class T>
struct Precision {
  static constexpr bool single = sizeof(T) == 4;
  static constexpr int mantissa_bits = single ? 23 : 52;
  static constexpr int exponent_bias = single ? 127 : 1023;
  // Adding this rounds to an integer, which then sits in the sum's lowest bits.
  static constexpr T rounder = T(1.5) * T(std::int64_t{1} << mantissa_bits);
};

inline constexpr double kLn2 = 0.6931471805599453094;

// The sum over k in [K, Last] of (ln 2)^k x^(k-K) / k!, by Horner's rule.
template <int K, int Last, class V>
RESPECTRA_INLINE V exp2_series(V x, double coefficient) {
  const V term = splat<V>(ScalarOf<V>(coefficient));
  if constexpr (K == Last) {
    return term;
  } else {
    return mul_add(exp2_series<K + 1, Last>(x, coefficient * kLn2 / (K + 1)), x, term);
  }
}

// The sum over k in [K, Last] of 2 x^(k-K) / ((2k + 1) ln 2).
template <int K, int Last, class V>
RESPECTRA_INLINE V log2_series(V x) {
  const V term = splat<V>(ScalarOf<V>(2 / ((2 * K + 1) * kLn2)));
  if constexpr (K == Last) {
    return term;
  } else {
    return mul_add(log2_series<K + 1, Last>(x), x, term);
  }
}

// 2^x. Underflow and NaN give 0; overflow saturates at the largest power of two.
template <class V>
RESPECTRA_INLINE V exp2(V x) {
  using P = Precision<ScalarOf<V>>;
  x = clamp(x, -P::exponent_bias, P::exponent_bias);
  const V shifted = x + (P::rounder + P::exponent_bias);
  const V fraction = x - (shifted - (P::rounder + P::exponent_bias));
  const IndexOf<V> exponent = reinterpret<IndexOf<V>>(shifted) & (2 * P::exponent_bias + 1);
  return exp2_series<0, (P::single ? 7 : 13)>(fraction, 1.0) *
         reinterpret<V>(exponent << P::mantissa_bits);
}

// log2(x) for normal x > 0. Zero, infinity and positive NaN give finite values.
template <class V>
RESPECTRA_INLINE V log2(V x) {
  using T = ScalarOf<V>;
  using P = Precision<T>;
  using Bits = IndexOf<V>;
  const Bits bits = reinterpret<Bits>(abs(x));
  // Splits x into 2^exponent times a mantissa in [sqrt(1/2), sqrt(2)).
  const Bits exponent =
      (bits - reinterpret<Bits>(splat<V>(T(0.7071067811865476)))) >> P::mantissa_bits;
  const V mantissa = reinterpret<V>(bits - (exponent << P::mantissa_bits));
  const V whole = reinterpret<V>(exponent + reinterpret<Bits>(splat<V>(P::rounder))) - P::rounder;
  const V z = (mantissa - 1) / (mantissa + 1);
  return mul_add(z, log2_series<0, (P::single ? 4 : 10)>(z * z), whole);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
