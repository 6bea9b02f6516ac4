// The most probable light and surface under truncated Gaussian priors. The twin of
// runtime/stages/posterior.py.
//
// Without the truncation, each light's cost is quadratic in the pixel and its surface is linear in
// it. If the cheapest light's surface is non-negative, that is the answer, and float32 lanes find
// it. Otherwise those costs are lower bounds for a branch and bound in float64.
#pragma once

#include "math/cone_projection.hpp"
#include "math/stages/correction.hpp"

namespace respectra {

struct Posterior {
  static constexpr const char* kName = "posterior";
  static constexpr int kMostComponents = 40, kMostLights = 256, kMostBands = 4096;

  int channels, components, lights, bands;
  // For each light: its own cost, then the packed lower triangle that whitens a pixel.
  const float* evidence;
  // (lights, channels, components): the surface, before truncation.
  const float* estimates;
  // (channels,): the largest magnitude among each channel's estimates.
  const float* estimate_peaks;
  // (bands, components): a surface is allowed if no row's product with it is negative.
  const float* limits;
  // In coordinates where the light's posterior is white: (lights, channels, components) estimates,
  // (lights, components, padded bands) limits, and the (lights, components, components) way back.
  const double *white_estimates, *white_limits, *unwhiten;

  RESPECTRA_INLINE int evidence_stride() const { return 1 + channels * (channels + 1) / 2; }

  static Posterior read(const Reader& reader, Stage& stage) {
    Posterior p{};
    p.channels = stage.channels;
    p.components = reader.integer("components", 1, kMostComponents);
    p.lights = reader.integer("lights", 1, kMostLights);
    p.bands = reader.integer("bands", 1, kMostBands);
    const int rows = p.lights * p.components;
    reader.check(stage.rows == rows, "table", "does not have a basis for each light");
    p.evidence = reader.array<float>("evidence", p.lights * p.evidence_stride());
    p.estimates = reader.array<float>("estimates", rows * p.channels);
    p.estimate_peaks = reader.array<float>("estimate_peaks", p.channels);
    p.limits = reader.array<float>("limits", p.bands * p.components);
    p.white_estimates = reader.array<double>("white_estimates", rows * p.channels);
    p.white_limits = reader.array<double>("white_limits", rows * padded(p.bands));
    p.unwhiten = reader.array<double>("unwhiten", rows * p.components);
    stage.terms = p.components;
    stage.slots = p.components + p.channels + p.lights;
    stage.sparse = p.lights > 1;
    stage.work = 4 * (p.lights * p.evidence_stride() + p.components * p.bands);
    return p;
  }
};

inline namespace RESPECTRA_ISA {
namespace posteriors {

using metamers::lane_of;
using metamers::set_lane;

// Against surfaces of about unit length: a face's allowed violation, and a surface that is zero.
inline constexpr double kTolerance = 1e-8, kLeastSurface = 1e-4;

// Fills `costs`, and gives the cheapest light. `Channels` is 0 if not a constant.
template <int Channels, class V>
RESPECTRA_INLINE IndexOf<V> weigh_lights(const Posterior p, Column<V> colour, Column<V> costs) {
  const int channels = Channels ? Channels : p.channels;
  IndexOf<V> best{};
  V least = splat<V>(kInfinity);
  const float* number = p.evidence;
  for (int light = 0; light < p.lights; ++light) {
    V cost = splat<V>(*number++);
    for (int i = 0; i < channels; ++i) {
      V white = colour[0] * *number++;
      for (int j = 1; j <= i; ++j) white = mul_add(colour[j], splat<V>(*number++), white);
      cost = mul_add(white, white, cost);
    }
    costs[light] = cost;
    best = cost < least ? splat<IndexOf<V>>(light) : best;
    least = min(cost, least);
  }
  return best;
}

// One lane's exact answer: gives the light, and writes the surface. `Most` bounds the components,
// and with `Full` is their number.
template <int Most, bool Full = false, class V>
RESPECTRA_INLINE int search(const Posterior& p, const Pixels<V>& pixels, int lane, int first,
                            const Code<V>& code) {
  const int size = Full ? Most : p.components, faces = padded(p.bands);
  const Column<V> costs = code.weights.from(size + p.channels);
  double norm = 0, least = kInfinity, winner[Most] = {};
  for (int c = 0; c < p.channels; ++c) norm += abs<double>(lane_of(pixels.channels[c], lane));
  const double inverse_norm = 1 / norm;
  int best = first;
  Support<Most> support;
  for (int turn = -1; turn < p.lights; ++turn) {
    const int light = turn < 0 ? first : turn;
    const double bound = lane_of(costs[light], lane);
    if (turn == first || !(bound < least)) continue;
    double point[Most] = {};
    for (int c = 0; c < p.channels; ++c) {
      const double value = lane_of(pixels.channels[c], lane) * inverse_norm;
      const double* row = p.white_estimates + (light * p.channels + c) * size;
      for (int i = 0; i < size; ++i) point[i] = mul_add(value, row[i], point[i]);
    }
    ConeProjection<Most> cone(p.white_limits + light * size * faces, size, faces);
    if (bound + cone.least_square(point, support) >= least) continue;
    const double cost = bound + cone.project(point, kTolerance, least - bound);
    if (!(cost < least)) continue;
    cone.copy_support(support);
    least = cost;
    best = light;
    for (int i = 0; i < Most; ++i) winner[i] = point[i];
  }
  double surface[Most] = {};
  for (int j = 0; j < size; ++j) {
    const double* row = p.unwhiten + (best * size + j) * size;
    for (int i = 0; i < size; ++i) surface[i] = mul_add(winner[j], row[i], surface[i]);
  }
  const double scale = surface[0] > kLeastSurface ? norm : 0;
  for (int i = 0; i < size; ++i) {
    set_lane(code.weights[i], lane, static_cast<float>(surface[i] * scale));
  }
  return best;
}

}  // namespace posteriors

template <class V>
RESPECTRA_INLINE void encode(const Posterior& posterior, const Pixels<V>& pixels,
                             const Code<V>& code) {
  using namespace posteriors;
  // float32 then keeps the surface within 1e-5.
  constexpr float kMostCancellation = 64;
  const Posterior p = posterior;
  const int size = p.components;
  const Column<V> surface = code.weights, colour = surface.from(size);
  const Column<V> costs = colour.from(p.channels);

  V norm{}, magnitude{}, lowest{};
  for (int c = 0; c < p.channels; ++c) norm += abs(pixels.channels[c]);
  const V inverse_norm = 1 / max(norm, splat<V>(kTiny));
  for (int c = 0; c < p.channels; ++c) {
    colour[c] = pixels.channels[c] * inverse_norm;
    magnitude = mul_add(abs(colour[c]), splat<V>(p.estimate_peaks[c]), magnitude);
  }
  IndexOf<V> light =
      p.channels == 3 ? weigh_lights<3>(p, colour, costs) : weigh_lights<0>(p, colour, costs);
  for (int i = 0; i < size; ++i) {
    V sum{};
    for (int c = 0; c < p.channels; ++c) {
      const float* estimate = p.estimates + c * size + i;
      const V factor =
          p.lights > 1 ? gather<V>(estimate, light * (p.channels * size)) : splat<V>(*estimate);
      sum = mul_add(colour[c], factor, sum);
    }
    surface[i] = sum;
  }
  for (int band = 0; band < p.bands; ++band) {
    const float* limit = p.limits + band * size;
    V value = surface[0] * limit[0];
    for (int i = 1; i < size; ++i) value = mul_add(surface[i], splat<V>(limit[i]), value);
    lowest = min(value, lowest);
  }
  const V redo = ((lowest < 0) | (magnitude > kMostCancellation * surface[0])) ? norm : V{};
  for (int i = 0; i < size; ++i) surface[i] *= norm;

  if (any(redo > 0)) {
    for (int lane = 0; lane < kWidth<V>; ++lane) {
      if (!(lane_of(redo, lane) > 0)) continue;
      const int first = lane_of(light, lane);
      set_lane(light, lane,
               kWidth<V> > 1 && size == 8 ? search<8, true>(p, pixels, lane, first, code)
               : size <= 8 ? search<8>(p, pixels, lane, first, code)
                           : search<Posterior::kMostComponents>(p, pixels, lane, first, code));
    }
  }
  if (p.lights == 1) return;
  for (int i = 0; i < size; ++i) code.rows[i] = light * size + i;
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
