// Giving an estimate its pixel's colour, without any negative band. The twin of optics/metamers.py.
//
// The answer is max(0, estimate + weight * (basis . amounts)) in each band, for the few `amounts`
// that minimise a convex, piecewise quadratic dual. One Newton step in float32 settles a pixel that
// clips no band; the others are solved in float64.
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

template <class V, class Mask>
RESPECTRA_INLINE V one_if(Mask mask) {
  return mask ? splat<V>(1) : V{};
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
      const V value = First ? estimate(band) : max(unclipped(band, amounts), V{});
      const V freedom = First ? weight(band) : value > 0 ? weight(band) : V{};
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

// The dual's derivatives some way along its step, and how many bands start or stop clipping there.
template <class D>
struct Slope {
  D first, second, crossings;
};

template <class D, class Estimate>
RESPECTRA_INLINE Slope<D> slope_at(const Dual<D, Estimate>& dual, D length) {
  Slope<D> slope{};
  for (int k = 0; k < dual.c.rank; ++k) {
    const D step = dual.step[k];
    const double slack = dual.c.slack[k];
    slope.first += step * (slack * (dual.amounts[k] + length * step) - dual.targets[k]);
    slope.second += step * step * slack;
  }
  for (int band = 0; band < dual.c.bands; ++band) {
    const D along = dual.along(band, dual.step), rate = dual.weight(band) * along;
    const D start = dual.unclipped(band, dual.amounts), end = start + length * rate;
    slope.crossings += abs(one_if<D>(start > 0) - one_if<D>(end > 0));
    slope.first += end > 0 ? along * end : D{};
    slope.second += end > 0 ? along * rate : D{};
  }
  return slope;
}

// Where the slope, which is piecewise linear and positive at 1, reaches zero. A lane that is not
// `searching` gives 1.
template <class D, class Estimate>
RESPECTRA_INLINE D best_length(const Dual<D, Estimate>& dual, Slope<D> slope, D searching) {
  D low{}, high = splat<D>(1), length = high;
  for (int round = 0; round < 60 && any(searching > 0); ++round) {
    if (round > 0) slope = slope_at(dual, length);
    high = slope.first > 0 ? length : high;
    low = slope.first > 0 ? low : length;
    const D newton = length - slope.first / slope.second;
    const D found = one_if<D>(abs(newton - length) <= 1e-9 * length);
    const D trusted = found + one_if<D>(newton > low) * one_if<D>(newton < high);
    length = searching > 0 ? (trusted > 0 ? newton : (low + high) / 2) : length;
    searching *= 1 - found;
  }
  return length;
}

// Newton's method with exact line searches ends once a whole step clips the same bands. A lane that
// has ended, or is not `wanted`, keeps its amounts, so its bits do not depend on the others.
template <class D, class Estimate>
RESPECTRA_INLINE void minimise(const Dual<D, Estimate>& dual, D wanted) {
  dual.template find_step<true>();
  for (int k = 0; k < dual.c.rank; ++k) dual.amounts[k] = dual.step[k];
  // The second such step removes the first's rounding, which the tiny slack magnifies.
  D steps_left = 2 * wanted;
  for (int round = 0; round < 200 && any(steps_left > 0); ++round) {
    dual.template find_step<false>();
    const Slope<D> slope = slope_at(dual, splat<D>(1));
    const D length =
        best_length(dual, slope, steps_left * slope.crossings * one_if<D>(slope.first > 0));
    for (int k = 0; k < dual.c.rank; ++k) {
      dual.amounts[k] += steps_left > 0 ? length * dual.step[k] : D{};
    }
    steps_left = max(steps_left - one_if<D>(slope.crossings == 0), D{});
  }
}

// Solves the lanes from `first`, as many as float64 has, wherever `scales` is positive.
template <class V>
RESPECTRA_INLINE void correct_exactly(const Correction& c, const Pixels<V>& pixels, int first,
                                      V scales, Column<V> spectrum) {
  using D = WideOf<V>;
  const auto widened = [=](const V& value) {
    return from_lanes<D>([&](int lane) { return lane_of(value, first + lane); });
  };
  const D wanted = one_if<D>(widened(scales) > 0);
  if (!any(wanted > 0)) return;
  const D scale = wanted > 0 ? widened(scales) : splat<D>(1), gain = widened(pixels.gain) / scale;
  for (int lane = first; lane < first + kWidth<D>; ++lane) {
    for (int band = 0; lane_of(scales, lane) > 0 && band < c.bands; ++band) {
      set_lane(spectrum[band], lane, pixels.previous[lane * pixels.previous_stride + band]);
    }
  }
  D scratch[Correction::scratch(kMostChannels)];
  const auto estimate = [=](int band) { return gain * widened(spectrum[band]); };
  const Dual<D, decltype(estimate)> dual{c, c.exact_basis, estimate, {scratch, 1}};
  for (int k = 0; k < c.rank; ++k) {
    const auto target = [&](int lane) { return coordinate(c, pixels.channels, first + lane, k); };
    scratch[k] = from_lanes<D>(target) / scale;
  }
  minimise(dual, wanted);
  for (int band = 0; band < c.bands; ++band) {
    const D exact = scale * max(dual.unclipped(band, dual.amounts), D{});
    const D value = wanted > 0 ? exact : widened(spectrum[band]);
    for (int lane = 0; lane < kWidth<D>; ++lane) {
      set_lane(spectrum[band], first + lane, static_cast<ScalarOf<V>>(lane_of(value, lane)));
    }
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
  for (int first = 0; first < kWidth<V>; first += kWidth<WideOf<V>>) {
    correct_exactly(c, pixels, first, redo, spectrum);
  }
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
