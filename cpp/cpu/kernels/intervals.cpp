#include "cpu/intervals.hpp"

#include "math/stage.hpp"

namespace respectra {
namespace {

constexpr int kStep = kWidth<Floats>;

// Flags up to a vector of pixels, and returns the nearest anchor to each.
Ints classify(const Intervals& in, const float* pixels, int count, std::uint8_t* flags) {
  Floats shares[kMostChannels], norm{}, peak = splat<Floats>(-kInfinity);
  for (int c = 0; c < in.channels; ++c) {
    const auto value = from_lanes<Floats>(
        [&](int lane) { return pixels[min(lane, count - 1) * in.channels + c]; });
    peak = max(value, peak);
    shares[c] = value * in.gains[c];
    norm += abs(shares[c]);
  }
  for (int c = 0; c < in.channels; ++c) shares[c] /= max(splat<Floats>(kTiny), norm);

  Floats least = splat<Floats>(kInfinity);
  Ints nearest{};
  for (int anchor = 0; anchor < in.anchors; ++anchor) {
    Floats distance{};
    for (int c = 0; c < in.channels; ++c) {
      const Floats gap = shares[c] - in.chromaticities[anchor * in.channels + c];
      distance = mul_add(gap, gap, distance);
    }
    nearest = distance < least ? splat<Ints>(anchor) : nearest;
    least = min(distance, least);
  }
  // Black has no chromaticity to be unfamiliar with.
  const Ints bits = ((peak >= in.saturation) & int{kClipped}) |
                    ((peak < in.darkest) & int{kTooDark}) |
                    ((least > in.reach * in.reach) & (norm != 0) & int{kUnfamiliar});
  for (int lane = 0; lane < count; ++lane) flags[lane] = static_cast<std::uint8_t>(bits[lane]);
  return nearest;
}

template <class V>
RESPECTRA_INLINE void bound_bands(const Intervals& in, const float* spectrum, const float* spreads,
                                  float base, float* lower, float* upper, int band) {
  const V value = load<V>(spectrum + band), width = (abs(value) + base) * load<V>(spreads + band);
  const V low = mul_add(width, splat<V>(-in.below), value);
  store(lower + band, value >= 0 ? max(low, splat<V>(in.lowest)) : low);
  store(upper + band, mul_add(width, splat<V>(in.above), value));
}

void bound(const Intervals& in, const float* spectrum, const float* spreads, float* lower,
           float* upper) {
  const int whole = in.bands / kStep * kStep;
  Floats sums{};
  for (int band = 0; band < whole; band += kStep) sums += abs(load<Floats>(spectrum + band));
  float total = sum_lanes(sums);
  for (int band = whole; band < in.bands; ++band) total += abs(spectrum[band]);
  const float base = total * in.mean_share / static_cast<float>(in.bands);
  if (whole == 0) {
    for (int band = 0; band < in.bands; ++band) {
      bound_bands<float>(in, spectrum, spreads, base, lower, upper, band);
    }
    return;
  }
  // The last vector overlaps the one before.
  for (int band = 0; band < in.bands; band += kStep) {
    bound_bands<Floats>(in, spectrum, spreads, base, lower, upper, min(band, in.bands - kStep));
  }
}

}  // namespace

template <>
void bound_spectra<kIsa>(const Intervals& intervals, const Bounded& job, std::int64_t begin,
                         std::int64_t end) {
  const Intervals in = intervals;
  for (std::int64_t first = begin; first < end; first += kStep) {
    const int count = static_cast<int>(min<std::int64_t>(kStep, end - first));
    const Ints anchors = classify(in, job.pixels + first * in.channels, count, job.flags + first);
    for (int lane = 0; lane < count; ++lane) {
      const std::int64_t at = (first + lane) * in.bands;
      bound(in, job.spectra + at, in.spreads + anchors[lane] * in.bands, job.lower + at,
            job.upper + at);
    }
  }
}

}  // namespace respectra
