// Expand and project: the weights are the pixel's features.
#pragma once

#include "math/expansion.hpp"

namespace respectra {

struct Projection {
  static constexpr const char* kName = "projection";

  Expansion<float> single;
  // The same in float64, for pixels whose terms cancel too much for float32.
  Expansion<double> exact;
  const double* exact_table;
  // The largest magnitude in each row.
  const float* row_peaks;
  // Whether so many pixels would need float64 that trying float32 first is a waste.
  bool always_exact;

  template <class T>
  RESPECTRA_INLINE const Expansion<T>& expansion() const {
    if constexpr (sizeof(T) == 4) {
      return single;
    } else {
      return exact;
    }
  }

  static Projection read(const Reader& reader, Stage& stage) {
    const auto single = Expansion<float>::read(reader, stage.channels);
    reader.check(single.terms == stage.rows, "table", "does not have a row for each term");
    stage.terms = single.terms;
    stage.slots = single.slots;
    stage.work = 8 * single.slots;
    return {single, Expansion<double>::read(reader, stage.channels),
            reader.array<double>("exact_table", std::int64_t{stage.mixed_rows()} * stage.stride()),
            reader.array<float>("row_peaks", stage.mixed_rows()),
            reader.integer("always_exact", 0, 1) == 1};
  }
};

inline namespace RESPECTRA_ISA {

template <class V>
RESPECTRA_INLINE void encode(const Projection& projection, const Pixels<V>& pixels,
                             const Code<V>& code) {
  expand(projection.expansion<ScalarOf<V>>(), pixels.channels, code.weights);
}

// A float32 spectrum is trusted if any band reaches this magnitude.
//
// Each term carries a few roundings of 6e-8, with unrelated signs, so the sum's error stays under
// 1.5e-7 of the terms' total magnitude. Allowing them to cancel 600-fold keeps it under 1e-4.
template <class V>
RESPECTRA_INLINE V trusted_magnitude(V total) {
  constexpr float kMostCancellation = 600;
  // No band reaches NaN, so an overflow is never trusted.
  return total < kInfinity ? total * (1 / kMostCancellation) : splat<V>(kNan);
}

template <int Groups, class V>
RESPECTRA_INLINE void trusted_magnitudes(const Stage& stage, const Projection& projection,
                                         Column<V> weights, V (&magnitudes)[Groups]) {
  V totals[Groups];
  for (int g = 0; g < Groups; ++g) totals[g] = abs(weights.at(0, g)) * projection.row_peaks[0];
  for (int t = 1, terms = stage.mixed_terms(); t < terms; ++t) {
    const V peak = splat<V>(projection.row_peaks[t]);
    for (int g = 0; g < Groups; ++g) totals[g] = mul_add(abs(weights.at(t, g)), peak, totals[g]);
  }
  for (int g = 0; g < Groups; ++g) magnitudes[g] = trusted_magnitude(totals[g]);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
