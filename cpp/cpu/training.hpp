// The heavy steps of fitting regressions, for one large problem or thousands of small ones.
//
// Arrays are C-ordered float64 with bands last. "Padded" rows hold `padded(bands)` values.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/dispatch.hpp"
#include "cpu/threads.hpp"
#include "math/expansion.hpp"

namespace respectra {

// (pixels, width) float32 or float64.
struct Table {
  const void* data;
  bool single;
  int width;
};

struct Samples {
  Table colours, spectra;
  // One for each pixel, or null.
  const double* weights;
  // (problems, size) pixel numbers, or null for one problem with every pixel.
  const std::int32_t* members;
  std::int64_t problems, size;
};

// What a pass over samples makes of each one.
struct Objective {
  Expansion<double> expansion;
  // A (terms, terms) matrix that the features are multiplied by, or null.
  const double* rotation;
  // The model continues linearly outside this range of the colour's L1 norm.
  double dimmest, brightest;
  // Whether errors are divided by the truth, as `relative_scale` does it.
  bool relative;
  double floor;
  // A padded (channels, bands) linear model that says what to expect of an entry, or null.
  const double* pilot;
};

// Each problem's result is `terms` padded rows of right-hand side, the padded rows of `Total`, a
// padded row for each moment (a single value, unless errors are relative), and `kPeaks` values:
// the largest L1 norm of a colour, and the reciprocal of the smallest.
struct Accumulation {
  enum Total { deviation, mass, left_out, kTotals };
  static constexpr int kPeaks = 2;

  Samples samples;
  Objective objective;
  // (moments, 2): the features whose product each moment sums.
  const std::int32_t* pairs;
  int moments;
  // Padded (problems, terms, bands) coefficients whose errors reweight the entries, or null.
  const double* current;

  int stride() const { return padded(samples.spectra.width); }
  std::int64_t moments_at() const {
    return std::int64_t{objective.expansion.terms + kTotals} * stride();
  }
  std::int64_t result_size() const {
    return moments_at() + std::int64_t{moments} * (objective.relative ? stride() : 1) + kPeaks;
  }
};

// Each problem's result is a padded row of summed absolute errors for each candidate.
struct Scoring {
  Samples samples;
  Objective objective;
  // Padded (problems, count, terms, bands).
  const double* candidates;
  int count;

  int stride() const { return padded(samples.spectra.width); }
  std::int64_t result_size() const { return std::int64_t{count} * stride(); }
};

// Penalised normal equations for each problem and band. Nothing is padded.
struct Systems {
  std::int64_t problems;
  int terms, bands;
  // (problems, moment_count, moment_width), where the width is `bands`, or 1 if they share a Gram.
  const double* moments;
  int moment_count, moment_width;
  // (terms, terms): the moment at each place in the Gram matrix.
  const std::int32_t* index;
  // (problems, terms, bands).
  const double* rhs;
  // (terms, terms): takes coefficients to those that are penalised. Null is the identity.
  const double* root;
  // With `path` solutions wanted, (problems, path, bands) positive numbers. If `path` is 0, one
  // solution is, and these are (problems, terms, bands): one for each penalised coefficient.
  const double* penalties;
  int path;
  // (problems, max(path, 1), terms, bands).
  double* solutions;
};

// The results have the same bits for any number of threads. `results` must start as zeros.
void accumulate(const Accumulation& job, double* results, const Workers& workers);
void score(const Scoring& job, double* results, const Workers& workers);
void solve(const Systems& job, const Workers& workers);

// Members `begin` to `end` of a problem.
struct Share {
  std::int64_t problem, begin, end;
};

// Bands are solved this many at a time: whole vectors on every instruction set.
inline constexpr int kBandGroup = 8;

// `scratch` is the worker's own, and grows as needed.
template <Isa>
void accumulate_share(const Accumulation& job, Share share, double* result,
                      std::vector<double>& scratch);
template <Isa>
void score_share(const Scoring& job, Share share, double* result, std::vector<double>& scratch);
template <Isa>
void solve_group(const Systems& job, std::int64_t problem, int first_band,
                 std::vector<double>& scratch);

}  // namespace respectra
