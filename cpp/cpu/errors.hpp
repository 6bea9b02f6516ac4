// Errors between true and estimated spectra, any number of metrics in one pass over memory.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/dispatch.hpp"
#include "cpu/threads.hpp"

namespace respectra {

// In the order of `METRICS` in runtime/errors.py.
enum Metric { kMrae, kMse, kRmse, kNrmsd, kAngle, kGfc, kMetrics };

template <class T>
struct Comparison {
  // (pixels, bands), contiguous.
  const T* truth;
  const T* estimate;
  // One for each pixel to be scored, or null for all.
  const bool* mask;
  std::int64_t pixels;
  int bands;
  std::array<bool, kMetrics> wanted;
  // Null, or room for each pixel's error, which is NaN where the pixel is left out.
  std::array<T*, kMetrics> maps;
};

// A score is sum / count. MRAE counts entries, and the others count pixels.
struct Total {
  double sum = 0;
  double count = 0;
};
using Totals = std::array<Total, kMetrics>;

template <Isa>
Totals compare_floats(const Comparison<float>& job, std::int64_t begin, std::int64_t end);
template <Isa>
Totals compare_doubles(const Comparison<double>& job, std::int64_t begin, std::int64_t end);

template <class T>
Totals compare(const Comparison<T>& job, const Workers& workers);

}  // namespace respectra
