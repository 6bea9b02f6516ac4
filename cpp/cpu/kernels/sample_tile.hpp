// A tile of training pixels in float64, and the matrix product that every pass over it needs.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/training.hpp"
#include "math/losses.hpp"

namespace respectra {
namespace {

constexpr int kDoubleLanes = kWidth<Doubles>;

// Room for `count` vectors, aligned to a cache line.
inline Doubles* vectors_in(std::vector<double>& scratch, std::int64_t count) {
  const std::size_t needed = count * kDoubleLanes + 8;
  if (scratch.size() < needed) scratch.resize(needed);
  return reinterpret_cast<Doubles*>(scratch.data() +
                                    -reinterpret_cast<std::uintptr_t>(scratch.data()) % 64 / 8);
}

// out[i][j] (+)= the sum over k of a[i * RowStep + k * InnerStep] * b[k][j], for `Rows` rows. Rows
// of `b` and `out` are `stride` long, a multiple of two vectors.
template <int Rows, int RowStep, int InnerStep, bool Add>
RESPECTRA_INLINE void multiply_rows(const double* a, const double* b, int inner, int stride,
                                    double* out) {
  for (int j = 0; j < stride; j += 2 * kDoubleLanes) {
    Doubles sums[Rows][2] = {};
    const double* row = b + j;
#pragma GCC unroll 4
    for (int k = 0; k < inner; ++k, row += stride) {
      const Doubles left = load<Doubles>(row), right = load<Doubles>(row + kDoubleLanes);
#pragma GCC unroll 12
      for (int i = 0; i < Rows; ++i) {
        const Doubles factor = splat<Doubles>(a[i * RowStep + k * InnerStep]);
        sums[i][0] = mul_add(factor, left, sums[i][0]);
        sums[i][1] = mul_add(factor, right, sums[i][1]);
      }
    }
#pragma GCC unroll 24
    for (int n = 0; n < 2 * Rows; ++n) {
      double* target = out + n / 2 * stride + j + n % 2 * kDoubleLanes;
      store(target, Add ? load<Doubles>(target) + sums[n / 2][n % 2] : sums[n / 2][n % 2]);
    }
  }
}

// As many rows as leave registers for two vectors of `b` and a factor.
constexpr int kBlockRows = kRegisters == 32 ? 12 : 6;

template <int RowStep, int InnerStep, bool Add, int Rows = kBlockRows>
void multiply(const double* a, const double* b, int rows, int inner, int stride, double* out) {
  for (; rows >= Rows; rows -= Rows, a += Rows * RowStep, out += Rows * stride) {
    multiply_rows<Rows, RowStep, InnerStep, Add>(a, b, inner, stride, out);
  }
  if constexpr (Rows > 1) {
    constexpr int kFewer = Rows > 6 ? 6 : Rows - 1;
    if (rows) multiply<RowStep, InnerStep, Add, kFewer>(a, b, rows, inner, stride, out);
  }
}

// Features have pixels in lanes; whatever has bands has them in lanes, a padded row a pixel.
class SampleTile {
 public:
  // One matrix of 32 bands then fills half of a 32 KB cache.
  static constexpr int kPixels = 64;
  static constexpr int kVectors = kPixels / kDoubleLanes;

  SampleTile(const Samples& samples, const Objective& objective, std::vector<double>& scratch)
      : stride(padded(samples.spectra.width)),
        terms(objective.expansion.terms),
        samples_(samples),
        objective_(objective) {
    const int channels = samples.colours.width, slots = objective.expansion.slots;
    const int rows = 1 + channels + slots + terms + 3 * stride;
    weights = reinterpret_cast<double*>(vectors_in(scratch, std::int64_t{rows} * kVectors));
    colours_ = weights + kPixels;
    expanded_ = colours_ + channels * kPixels;
    features = objective.rotation ? expanded_ + slots * kPixels : expanded_;
    truth = expanded_ + (slots + terms) * kPixels;
    scales = truth + stride * kPixels;
    estimates = scales + stride * kPixels;
  }

  // Reads up to `kPixels` members. Past `count`, features repeat the last pixel's with weight 0.
  void read(Share share) {
    count = static_cast<int>(std::min<std::int64_t>(kPixels, share.end - share.begin));
    for (int p = 0; p < kPixels; ++p) numbers_[p] = number(share, std::min(p, count - 1));
    samples_.colours.single ? read_colours<float>() : read_colours<double>();
    samples_.spectra.single ? read_spectra<float>(share) : read_spectra<double>(share);
    for (int p = 0; p < kPixels; ++p) {
      weights[p] = p >= count ? 0 : samples_.weights ? samples_.weights[numbers_[p]] : 1;
    }
    if (objective_.relative) find_scales();
    expand_colours();
  }

  // Fills `estimates` from padded (terms, bands) coefficients.
  void predict(const double* coefficients) {
    multiply<1, kPixels, false>(features, coefficients, count, terms, stride, estimates);
  }

  const int stride, terms;
  int count = 0;
  // (kPixels) and (terms, kPixels).
  double *weights, *features;
  // (count, stride). `scales` make errors relative, and are set only if the objective is.
  double *truth, *scales, *estimates;
  // The extremes of the L1 norm so far.
  Doubles largest_norms{}, smallest_norms = splat<Doubles>(kInfinity);

 private:
  std::int64_t number(Share share, int offset) const {
    const std::int64_t place = share.begin + offset;
    return samples_.members ? samples_.members[share.problem * samples_.size + place] : place;
  }

  template <class T>
  void read_colours() {
    const int channels = samples_.colours.width;
    const T* values = static_cast<const T*>(samples_.colours.data);
    for (int p = 0; p < kPixels; ++p) {
      for (int c = 0; c < channels; ++c)
        colours_[c * kPixels + p] = values[numbers_[p] * channels + c];
    }
  }

  template <class T>
  void read_spectra(Share share) {
    const int bands = samples_.spectra.width;
    const T* values = static_cast<const T*>(samples_.spectra.data);
    const auto* colours = static_cast<const char*>(samples_.colours.data);
    const int colour_bytes = samples_.colours.width * (samples_.colours.single ? 4 : 8);
    for (int p = 0; p < count; ++p) {
      if (share.begin + kPixels + p < share.end) {
        const std::int64_t ahead = number(share, kPixels + p);
        for (int b = 0; b < bands; b += 64 / sizeof(T))
          __builtin_prefetch(values + ahead * bands + b);
        __builtin_prefetch(values + ahead * bands + bands - 1);
        __builtin_prefetch(colours + ahead * colour_bytes);
      }
      const T* source = values + numbers_[p] * bands;
      double* row = truth + p * stride;
      for (int b = stride - kRowAlignment; b < stride; b += kDoubleLanes) store(row + b, Doubles{});
      for (int b = 0; b < bands; ++b) row[b] = source[b];
    }
  }

  void find_scales() {
    const double floor = objective_.floor;
    const double* pilot = objective_.pilot;
    const int size = count * stride;
    if (pilot) {
      multiply<1, kPixels, false>(colours_, pilot, count, samples_.colours.width, stride, scales);
    }
    double* const out = scales;
    const double* const in = truth;
    for (int i = 0; i < size; i += kDoubleLanes) {
      const Doubles expected = pilot ? load<Doubles>(out + i) : Doubles{};
      store(out + i, relative_scale(load<Doubles>(in + i), expected, floor));
    }
  }

  void expand_colours() {
    const int channels = samples_.colours.width;
    for (int v = 0; v < kVectors; ++v) {
      const Column<Doubles> x{reinterpret_cast<Doubles*>(colours_) + v, kVectors};
      const Column<Doubles> out{reinterpret_cast<Doubles*>(expanded_) + v, kVectors};
      Doubles norm{};
      for (int c = 0; c < channels; ++c) norm += abs(x[c]);
      largest_norms = max(largest_norms, norm);
      smallest_norms = min(smallest_norms, norm);
      const Doubles allowed = clamp(norm, objective_.dimmest, objective_.brightest);
      const auto outside = (norm != allowed) & (norm > 0);
      if (!any(outside)) {
        expand(objective_.expansion, x, out);
        continue;
      }
      const Doubles scale = outside ? norm / allowed : splat<Doubles>(1);
      for (int c = 0; c < channels; ++c) x[c] /= scale;
      expand(objective_.expansion, x, out);
      for (int t = 0; t < terms; ++t) out[t] *= scale;
    }
    if (!objective_.rotation) return;
    // Row t of the result mixes the rows of `expanded_` by column t of the rotation.
    for (int t = 0; t < terms; ++t) rotate(t);
  }

  void rotate(int term) {
    constexpr int kRun = std::min(kVectors, 8);
    for (int v = 0; v < kVectors; v += kRun) {
      Doubles sums[kRun] = {};
      for (int k = 0; k < terms; ++k) {
        const Doubles factor = splat<Doubles>(objective_.rotation[k * terms + term]);
        const Doubles* row = reinterpret_cast<const Doubles*>(expanded_ + k * kPixels) + v;
#pragma GCC unroll 8
        for (int i = 0; i < kRun; ++i) sums[i] = mul_add(factor, row[i], sums[i]);
      }
      std::copy_n(sums, kRun, reinterpret_cast<Doubles*>(features + term * kPixels) + v);
    }
  }

  const Samples& samples_;
  const Objective& objective_;
  std::int64_t numbers_[kPixels];
  double *colours_, *expanded_;
};

}  // namespace
}  // namespace respectra
