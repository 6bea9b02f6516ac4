#include <doctest.h>

#include <limits>

#include "math/encodings.hpp"

TEST_CASE_TEMPLATE("exp2 and log2 are within two units in the last place", T, float, double) {
  const long double unit = std::numeric_limits<T>::epsilon();
  for (T x = -120; x < 120; x += T(0.0371)) {
    const T power = respectra::exp2(x);
    REQUIRE(std::abs(power / std::exp2(static_cast<long double>(x)) - 1) < 2 * unit);
    const long double exact = std::log2(static_cast<long double>(power));
    REQUIRE(std::abs(respectra::log2(power) - exact) <= 2 * unit * std::abs(exact));
  }
  CHECK(respectra::exp2(T(-5000)) == 0);
  CHECK(respectra::exp2(std::numeric_limits<T>::quiet_NaN()) == 0);
}

TEST_CASE("every half survives the trip through float") {
  for (std::uint16_t half = 0; half <= 0x7c00; ++half) {
    REQUIRE(respectra::float_to_half(respectra::half_to_float(half)) == half);
    REQUIRE(respectra::float_to_half(-respectra::half_to_float(half)) == (half | 0x8000));
  }
}
