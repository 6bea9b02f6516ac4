// Stages that the GPU runs in its own way, in place of the kinds they are read from.
#pragma once

#include "program/program.hpp"

namespace respectra::cuda {

// A polynomial in three channels, by Horner's rule. runtime/cuda/horner.py lays out its arrays.
struct Horner {
  static constexpr int kOrder = 6, kTerms = 84;

  const float* basis;
  // (slabs, kTerms / 4, 32 bands, 4), and each term's largest magnitude.
  const float *coefficients, *peaks;
};

// A route in three dimensions, where each lane searches a short list for its own pixel.
struct GridRoute {
  Route route;
};

// A route in any other number, whose tree a whole warp searches for one pixel at a time.
struct WarpRoute {
  Route route;
};

// A posterior with no more than the usual number of components. A kernel's local arrays are
// reserved for every thread that the card can hold, and those for the most would take gigabytes.
struct SmallPosterior {
  static constexpr int kMostComponents = 8;
  Posterior posterior;
};

}  // namespace respectra::cuda
