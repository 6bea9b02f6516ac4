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

// A block of `Rows` rows and two vectors of a matrix product, held in registers.
template <int Rows>
struct ProductBlock {
  Doubles sums[Rows][2] = {};

  // Adds the outer product of `column`, whose values are `Step` apart, and `row`.
  template <int Step>
  RESPECTRA_INLINE void add(const double* column, const double* row) {
    const Doubles left = load<Doubles>(row), right = load<Doubles>(row + kDoubleLanes);
#pragma GCC unroll 12
    for (int i = 0; i < Rows; ++i) {
      const Doubles factor = splat<Doubles>(column[i * Step]);
      sums[i][0] = mul_add(factor, left, sums[i][0]);
      sums[i][1] = mul_add(factor, right, sums[i][1]);
    }
  }

  template <bool Add>
  RESPECTRA_INLINE void write(double* out, int stride) const {
#pragma GCC unroll 24
    for (int n = 0; n < 2 * Rows; ++n) {
      double* target = out + n / 2 * stride + n % 2 * kDoubleLanes;
      store(target, Add ? load<Doubles>(target) + sums[n / 2][n % 2] : sums[n / 2][n % 2]);
    }
  }
};

// As many rows as leave registers for two vectors of `b` and a factor.
constexpr int kBlockRows = kRegisters == 32 ? 12 : 6;

// out[i][j] (+)= the sum over k of a[i * RowStep + k * InnerStep] * b[k][j]. Rows of `b` and `out`
// are `stride` long, a multiple of two vectors.
template <int RowStep, int InnerStep, bool Add, int Rows = kBlockRows>
void multiply(const double* a, const double* b, int rows, int inner, int stride, double* out) {
  for (; rows >= Rows; rows -= Rows, a += Rows * RowStep, out += Rows * stride) {
    for (int j = 0; j < stride; j += 2 * kDoubleLanes) {
      ProductBlock<Rows> block;
      const double *column = a, *row = b + j;
      for (int k = 0; k < inner; ++k, column += InnerStep, row += stride) {
        block.template add<RowStep>(column, row);
      }
      block.template write<Add>(out + j, stride);
    }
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
  // From one feature to the next. A power of two would put them all in the same few cache sets.
  static constexpr int kPitch = kPixels + 8;

  SampleTile(const Samples& samples, const Objective& objective, std::vector<double>& scratch)
      : stride(padded(samples.spectra.width)),
        terms(objective.expansion.terms),
        samples_(samples),
        objective_(objective) {
    const int channels = samples.colours.width, slots = objective.expansion.slots;
    const int rows = 1 + channels + slots + terms + 3 * stride;
    weights =
        reinterpret_cast<double*>(vectors_in(scratch, std::int64_t{rows} * kPitch / kDoubleLanes));
    colours_ = weights + kPitch;
    expanded_ = colours_ + channels * kPitch;
    features = objective.rotation ? expanded_ + slots * kPitch : expanded_;
    truth = expanded_ + (slots + terms) * kPitch;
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
    multiply<1, kPitch, false>(features, coefficients, count, terms, stride, estimates);
  }

  const int stride, terms;
  int count = 0;
  // (kPixels) and (terms, kPitch).
  double *weights, *features;
  // (count, stride). `scales` make errors relative, and are set only if the objective is.
  double *truth, *scales, *estimates;
  // The extremes of the L1 norm so far.
  Doubles largest_norms{}, smallest_norms = splat<Doubles>(kInfinity);

 private:
  // Vectors of pixels that are worked on side by side.
  static constexpr int kRun = 8;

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
        colours_[c * kPitch + p] = values[numbers_[p] * channels + c];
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
      multiply<1, kPitch, false>(colours_, pilot, count, samples_.colours.width, stride, scales);
    }
    double* const out = scales;
    const double* const in = truth;
    for (int i = 0; i < size; i += kDoubleLanes) {
      const Doubles expected = pilot ? load<Doubles>(out + i) : Doubles{};
      store(out + i, relative_scale(load<Doubles>(in + i), expected, floor));
    }
  }

  static Column<Doubles> column(double* rows) {
    return {reinterpret_cast<Doubles*>(rows), kPitch / kDoubleLanes};
  }

  // Scales the colours into the range of brightness, and says whether any was outside it.
  bool confine_colours(Doubles (&factors)[kVectors]) {
    const int channels = samples_.colours.width;
    const Column<Doubles> x = column(colours_);
    bool confined = false;
    for (int v = 0; v < kVectors; ++v) {
      Doubles norm{};
      for (int c = 0; c < channels; ++c) norm += abs(x.at(c, v));
      largest_norms = max(largest_norms, norm);
      smallest_norms = min(smallest_norms, norm);
      const Doubles allowed = clamp(norm, objective_.dimmest, objective_.brightest);
      const auto outside = (norm != allowed) & (norm > 0);
      factors[v] = splat<Doubles>(1);
      if (!any(outside)) continue;
      confined = true;
      factors[v] = outside ? norm / allowed : factors[v];
      for (int c = 0; c < channels; ++c) x.at(c, v) /= factors[v];
    }
    return confined;
  }

  void expand_colours() {
    Doubles factors[kVectors];
    const bool confined = confine_colours(factors);
    const Column<Doubles> out = column(expanded_);
    for (int v = 0; v < kVectors; v += kRun) {
      expand<kRun>(objective_.expansion, column(colours_ + v * kDoubleLanes),
                   column(expanded_ + v * kDoubleLanes));
    }
    for (int t = 0; confined && t < terms; ++t) {
      for (int v = 0; v < kVectors; ++v) out.at(t, v) *= factors[v];
    }
    for (int t = 0; objective_.rotation && t < terms; ++t) rotate(t);
  }

  // Mixes the expanded features by one column of the rotation.
  void rotate(int term) {
    for (int v = 0; v < kVectors; v += kRun) {
      Doubles sums[kRun] = {};
      for (int k = 0; k < terms; ++k) {
        const Doubles factor = splat<Doubles>(objective_.rotation[k * terms + term]);
        const Doubles* row = reinterpret_cast<const Doubles*>(expanded_ + k * kPitch) + v;
#pragma GCC unroll 8
        for (int i = 0; i < kRun; ++i) sums[i] = mul_add(factor, row[i], sums[i]);
      }
      std::copy_n(sums, kRun, reinterpret_cast<Doubles*>(features + term * kPitch) + v);
    }
  }

  const Samples& samples_;
  const Objective& objective_;
  std::int64_t numbers_[kPixels];
  double *colours_, *expanded_;
};

}  // namespace
}  // namespace respectra
