// Giving an estimate its pixel's colour, without any negative band. The twin of optics/metamers.py.
//
// The answer is max(0, estimate + weight * (basis . amounts)) in each band, for the few `amounts`
// that minimise a convex, piecewise quadratic dual. One Newton step in float32 settles a pixel that
// clips no band; the others are solved one at a time in float64.
#pragma once

#include "math/stage.hpp"
#include "program/reader.hpp"

namespace respectra {

struct Correction {
  static constexpr const char* kName = "correction";

  int channels, bands, rank;
  float band_floor;
  // (bands, rank), in both precisions.
  const float* basis;
  const double* exact_basis;
  // (channels, rank): a pixel's coordinates in that basis.
  const double* coordinates;
  const double* slack;

  // Targets, amounts, a step, and the lower triangle of a Hessian.
  RESPECTRA_INLINE static constexpr int scratch(int size) { return size * (size + 7) / 2; }

  static Correction read(const Reader& reader, Stage& stage) {
    const int bands = stage.rows, rank = reader.integer("rank", 1, stage.channels);
    reader.check(stage.previous == bands, "previous", "is not a value for each band");
    stage.terms = bands;
    stage.slots = bands + scratch(rank);
    stage.work = bands * (16 + scratch(rank));
    return {stage.channels,
            bands,
            rank,
            reader.real("band_floor"),
            reader.array<float>("basis", bands * rank),
            reader.array<double>("exact_basis", bands * rank),
            reader.array<double>("coordinates", stage.channels * rank),
            reader.array<double>("slack", rank)};
  }
};

inline namespace RESPECTRA_ISA {
namespace metamers {

template <class V>
RESPECTRA_INLINE ScalarOf<V> lane_of(const V& value, [[maybe_unused]] int lane) {
  if constexpr (kWidth<V> == 1) {
    return value;
  } else {
    return value[lane];
  }
}

template <class V>
RESPECTRA_INLINE void set_lane(V& target, [[maybe_unused]] int lane, ScalarOf<V> value) {
  if constexpr (kWidth<V> == 1) {
    target = value;
  } else {
    target[lane] = value;
  }
}

// In float64, because similar channels cancel here.
template <class V>
RESPECTRA_INLINE double coordinate(const Correction& c, Column<V> channels, int lane, int k) {
  double sum = 0;
  for (int i = 0; i < c.channels; ++i) {
    sum = mul_add<double>(lane_of(channels[i], lane), c.coordinates[i * c.rank + k], sum);
  }
  return sum;
}

// Overwrites `right` with the solution, and the packed lower triangle with its LDL factors.
template <class V>
RESPECTRA_INLINE void solve(Column<V> triangle, Column<V> right, int size) {
  for (int i = 0; i < size; ++i) {
    const Column<V> row = triangle.from(i * (i + 1) / 2);
    for (int j = 0; j < i; ++j) {
      const Column<V> above = triangle.from(j * (j + 1) / 2);
      for (int k = 0; k < j; ++k) row[j] = mul_add(-row[k], above[k], row[j]);
    }
    for (int j = 0; j < i; ++j) {
      const V factor = row[j] * triangle[j * (j + 3) / 2];
      row[i] = mul_add(-factor, row[j], row[i]);
      right[i] = mul_add(-factor, right[j], right[i]);
      row[j] = factor;
    }
    row[i] = 1 / row[i];
  }
  for (int i = size - 1; i >= 0; --i) {
    right[i] *= triangle[i * (i + 3) / 2];
    for (int j = i + 1; j < size; ++j) {
      right[i] = mul_add(-triangle[j * (j + 1) / 2 + i], right[j], right[i]);
    }
  }
}

// The dual problem of the pixels in a lane. `estimate(band)` and `targets` are at most about 1.
template <class V, class Estimate>
struct Dual {
  const Correction& c;
  const ScalarOf<V>* basis;
  Estimate estimate;
  Column<V> targets, amounts = targets.from(c.rank), step = targets.from(2 * c.rank);

  RESPECTRA_INLINE V weight(int band) const {
    const V freedom = max(estimate(band), V{}) + c.band_floor;
    return freedom * freedom;
  }

  RESPECTRA_INLINE V along(int band, Column<V> direction) const {
    const ScalarOf<V>* row = basis + band * c.rank;
    V sum = direction[0] * row[0];
    for (int k = 1; k < c.rank; ++k) sum = mul_add(direction[k], splat<V>(row[k]), sum);
    return sum;
  }

  RESPECTRA_INLINE V unclipped(int band, Column<V> at) const {
    return mul_add(weight(band), along(band, at), estimate(band));
  }

  // Sets `step` to Newton's. The first starts from zero amounts, and clips nothing.
  template <bool First>
  RESPECTRA_INLINE void find_step() const {
    const Column<V> hessian = targets.from(3 * c.rank);
    for (int i = 0, entry = 0; i < c.rank; ++i) {
      const V slack = splat<V>(static_cast<ScalarOf<V>>(c.slack[i]));
      step[i] = First ? targets[i] : mul_add(-slack, amounts[i], targets[i]);
      for (int j = 0; j <= i; ++j) hessian[entry++] = j == i ? slack : V{};
    }
    for (int band = 0; band < c.bands; ++band) {
      const V value = First ? estimate(band) : unclipped(band, amounts);
      if constexpr (!First) {
        if (!(value > 0)) continue;
      }
      const V freedom = weight(band);
      const ScalarOf<V>* row = basis + band * c.rank;
      for (int i = 0, entry = 0; i < c.rank; ++i) {
        step[i] = mul_add(value, splat<V>(-row[i]), step[i]);
        const V scaled = freedom * row[i];
        for (int j = 0; j <= i; ++j, ++entry) {
          hessian[entry] = mul_add(scaled, splat<V>(row[j]), hessian[entry]);
        }
      }
    }
    solve(hessian, step, c.rank);
  }
};

// The dual's derivatives some way along its step, and whether the clipped bands differ there.
struct Slope {
  double first, second;
  bool crossed;
};

template <class Problem>
RESPECTRA_INLINE Slope slope_at(const Problem& dual, double length) {
  Slope slope{0, 0, false};
  for (int k = 0; k < dual.c.rank; ++k) {
    const double step = dual.step[k], slack = dual.c.slack[k];
    slope.first += step * (slack * (dual.amounts[k] + length * step) - dual.targets[k]);
    slope.second += step * step * slack;
  }
  for (int band = 0; band < dual.c.bands; ++band) {
    const double along = dual.along(band, dual.step), rate = dual.weight(band) * along;
    const double start = dual.unclipped(band, dual.amounts), end = start + length * rate;
    slope.crossed |= (start > 0) != (end > 0);
    slope.first += end > 0 ? along * end : 0;
    slope.second += end > 0 ? along * rate : 0;
  }
  return slope;
}

// Where the slope, which is piecewise linear and positive at 1, reaches zero.
template <class Problem>
RESPECTRA_INLINE double best_length(const Problem& dual, Slope slope) {
  double low = 0, high = 1, length = 1;
  for (int round = 0; round < 60; ++round) {
    (slope.first > 0 ? high : low) = length;
    const double newton = length - slope.first / slope.second;
    if (abs(newton - length) <= 1e-9 * length) return newton;
    length = newton > low && newton < high ? newton : (low + high) / 2;
    slope = slope_at(dual, length);
  }
  return length;
}

// Newton's method with exact line searches ends once a whole step clips the same bands.
template <class Problem>
RESPECTRA_INLINE void minimise(const Problem& dual) {
  dual.template find_step<true>();
  for (int k = 0; k < dual.c.rank; ++k) dual.amounts[k] = dual.step[k];
  // The second such step removes the first's rounding, which the tiny slack magnifies.
  for (int round = 0, settled = 0; round < 200 && settled < 2; ++round) {
    dual.template find_step<false>();
    const Slope slope = slope_at(dual, 1);
    settled += !slope.crossed;
    const double length = slope.crossed && slope.first > 0 ? best_length(dual, slope) : 1;
    for (int k = 0; k < dual.c.rank; ++k) dual.amounts[k] += length * dual.step[k];
  }
}

template <class V>
RESPECTRA_INLINE void correct_exactly(const Correction& c, const Pixels<V>& pixels, int lane,
                                      double scale, Column<V> spectrum) {
  double scratch[Correction::scratch(kMostChannels)];
  const float* previous = pixels.previous + lane * pixels.previous_stride;
  const double gain = lane_of(pixels.gain, lane) / scale;
  const auto estimate = [=](int band) { return gain * previous[band]; };
  const Dual<double, decltype(estimate)> dual{c, c.exact_basis, estimate, {scratch, 1}};
  for (int k = 0; k < c.rank; ++k) scratch[k] = coordinate(c, pixels.channels, lane, k) / scale;
  minimise(dual);
  for (int band = 0; band < c.bands; ++band) {
    const double value = scale * max(dual.unclipped(band, dual.amounts), 0.0);
    set_lane(spectrum[band], lane, static_cast<ScalarOf<V>>(value));
  }
}

}  // namespace metamers

template <class V>
RESPECTRA_INLINE void encode(const Correction& c, const Pixels<V>& pixels, const Code<V>& code) {
  using namespace metamers;
  // float32 loses about 1e-7 of the amounts and of the estimate, so the first must stay small and
  // the answer must not be far below the second.
  constexpr float kLargestAmount = 32, kLowestPeak = 0.1f;
  const Column<V> spectrum = code.weights;
  const auto estimate = [=](int band) { return spectrum[band]; };
  const Dual<V, decltype(estimate)> dual{c, c.basis, estimate, spectrum.from(c.bands)};

  V colour{};
  for (int k = 0; k < c.rank; ++k) {
    for (int lane = 0; lane < kWidth<V>; ++lane) {
      const double target = coordinate(c, pixels.channels, lane, k);
      set_lane(dual.targets[k], lane, static_cast<ScalarOf<V>>(target));
    }
    colour = max(abs(dual.targets[k]), colour);
  }
  V scale = max(colour * (1 / sqrt(static_cast<float>(c.bands))), splat<V>(kTiny));
  pixels.copy_previous(c.bands, spectrum);
  for (int band = 0; band < c.bands; ++band) scale = max(abs(spectrum[band]), scale);
  const V inverse = 1 / scale, lit_scale = colour > 0 ? scale : V{};
  for (int band = 0; band < c.bands; ++band) spectrum[band] *= inverse;
  for (int k = 0; k < c.rank; ++k) dual.targets[k] *= inverse;

  dual.template find_step<true>();
  V lowest{}, peak{}, amount{};
  for (int k = 0; k < c.rank; ++k) amount += abs(dual.step[k]);
  for (int band = 0; band < c.bands; ++band) {
    const V value = dual.unclipped(band, dual.step);
    lowest = min(value, lowest);
    peak = max(value, peak);
    spectrum[band] = max(value, V{}) * lit_scale;
  }
  const auto doubtful = (lowest < 0) | (amount > kLargestAmount) | (peak < kLowestPeak);
  const V redo = doubtful ? lit_scale : V{};
  if (!any(redo > 0)) return;
  for (int lane = 0; lane < kWidth<V>; ++lane) {
    if (lane_of(redo, lane) > 0) correct_exactly(c, pixels, lane, lane_of(redo, lane), spectrum);
  }
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
