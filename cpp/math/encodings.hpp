// Conversions between stored values and float32 linear light.
#pragma once

#include "math/elementary.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

// The sRGB curve undone. Negative values follow its linear toe; infinity and NaN give NaN.
template <class V>
RESPECTRA_INLINE V srgb_to_linear(V encoded) {
  using T = ScalarOf<V>;
  const V curve = exp2(log2((encoded + T(0.055)) / T(1.055)) * T(2.4));
  return (encoded > T(0.04045) ? curve : encoded / T(12.92)) + (encoded - encoded);
}

// The IEEE half-precision bits nearest to `value`, ties to even.
RESPECTRA_INLINE std::uint16_t float_to_half(float value) {
  const auto bits = reinterpret<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffff;
  // Adding 0.5 leaves a subnormal half's mantissa, rounded, in the lowest bits.
  const auto subnormal = reinterpret<std::uint32_t>(abs(value) + 0.5f) - 0x3f000000;
  const std::uint32_t normal = (magnitude - 0x38000000 + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  const std::uint32_t half = magnitude > 0x7f800000    ? 0x7e00
                             : magnitude >= 0x47800000 ? 0x7c00
                             : magnitude < 0x38800000  ? subnormal
                                                       : normal;
  return static_cast<std::uint16_t>(half | ((bits >> 16) & 0x8000));
}

RESPECTRA_INLINE float half_to_float(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7fffu;
  const std::uint32_t bias = magnitude >= 0x7c00 ? 0x70000000 : 0x38000000;
  const float value = magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24f
                                        : reinterpret<float>((magnitude << 13) + bias);
  return half & 0x8000 ? -value : value;
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
