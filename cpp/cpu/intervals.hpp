// Bounds on each band of a predicted spectrum, from the errors seen at similar colours.
#pragma once

#include <cstdint>

#include "cpu/dispatch.hpp"

namespace respectra {

// The bits of a pixel's flags, as in methods/uncertainty.py.
enum Flag : std::uint8_t { kClipped = 1, kTooDark = 2, kUnfamiliar = 4 };

// The twin of `Intervals` in solvers/intervals.py, which explains each part.
struct Intervals {
  int channels, bands, anchors;
  const float* gains;
  // (anchors, channels).
  const float* chromaticities;
  // (anchors, bands).
  const float* spreads;
  float below, above, mean_share, lowest;
  // The limits past which a pixel is flagged.
  float reach, darkest, saturation;
};

// Contiguous, a row for each pixel.
struct Bounded {
  const float* pixels;
  const float* spectra;
  float* lower;
  float* upper;
  std::uint8_t* flags;
};

template <Isa>
void bound_spectra(const Intervals& intervals, const Bounded& job, std::int64_t begin,
                   std::int64_t end);

}  // namespace respectra
