#include "cpu/kernels/flush_denormals.hpp"
#include "cpu/kernels/sample_tile.hpp"
#include "math/ridge.hpp"

namespace respectra {
namespace {

constexpr int kPixels = SampleTile::kPixels;

void add_to(double* target, Doubles value) { store(target, load<Doubles>(target) + value); }

// Leaves each entry's weight in `scales`, and its weighted truth in `truth`.
template <bool Relative, bool Reweighted>
void weigh(const SampleTile& tile, double* totals) {
  const int stride = tile.stride, count = tile.count;
  double *const truths = tile.truth, *const scales = tile.scales;
  const double *const estimates = tile.estimates, *const weights = tile.weights;
  for (int b = 0; b < stride; b += kDoubleLanes) {
    Doubles deviations{}, mass{}, left_out{};
    for (int p = 0, at = b; p < count; ++p, at += stride) {
      const Doubles truth = load<Doubles>(truths + at);
      const Doubles scale = Relative ? load<Doubles>(scales + at) : splat<Doubles>(1);
      Doubles weight = splat<Doubles>(weights[p]);
      mass += scale > 0 ? weight : Doubles{};
      left_out += scale > 0 ? Doubles{} : splat<Doubles>(1);
      if constexpr (Reweighted) {
        const Doubles error = deviation(load<Doubles>(estimates + at), truth, scale);
        deviations = mul_add(weight, error, deviations);
        weight *= reweighting(error);
      }
      weight *= scale * scale;
      store(scales + at, weight);
      store(truths + at, weight * truth);
    }
    add_to(totals + Accumulation::deviation * stride + b, deviations);
    add_to(totals + Accumulation::mass * stride + b, mass);
    add_to(totals + Accumulation::left_out * stride + b, left_out);
  }
}

const Doubles* feature(const SampleTile& tile, int term) {
  return reinterpret_cast<const Doubles*>(tile.features + term * SampleTile::kPitch);
}

// One moment's products for the pixels of a tile, still to be made.
struct Product {
  const Doubles *left, *right;
  Doubles* out;

  RESPECTRA_INLINE void make(int v) const { out[v] = left[v] * right[v]; }
  RESPECTRA_INLINE void make() const {
#pragma GCC unroll 16
    for (int v = 0; v < SampleTile::kVectors; ++v) make(v);
  }
};

// Adds a block of a whole tile's moments. Making products is mostly waiting for loads, so some of
// the next block's are made in between the multiply-adds.
template <class... Products>
RESPECTRA_INLINE void add_block(const double* column, const double* row, int stride, double* out,
                                Products... next) {
  ProductBlock<kBlockRows> block;
  for (int v = 0; v < SampleTile::kVectors; ++v) {
    (next.make(v), ...);
    // Unrolled, the sums no longer fit in the registers.
#pragma GCC unroll 1
    for (int k = 0; k < kDoubleLanes; ++k, row += stride) block.add<kPixels>(column++, row);
  }
  block.write<true>(out, stride);
}

// All bands' moments are one product: (moments, pixels) x (pixels, bands).
void add_moments(const Accumulation& job, const SampleTile& tile, double* moments) {
  Doubles products[2][kBlockRows][SampleTile::kVectors];
  const int stride = tile.stride;
  int made = 0;
  const auto next_product = [&] {
    const int m = made++;
    return Product{feature(tile, job.pairs[2 * m]), feature(tile, job.pairs[2 * m + 1]),
                   products[m / kBlockRows % 2][m % kBlockRows]};
  };
  for (int first = 0; first < job.moments; first += kBlockRows) {
    const int rows = std::min(kBlockRows, job.moments - first);
    while (made < first + rows) next_product().make();
    const auto* column = reinterpret_cast<const double*>(products[first / kBlockRows % 2]);
    double* out = moments + std::int64_t{first} * stride;
    if (rows < kBlockRows || tile.count < kPixels) {
      multiply<kPixels, 1, true>(column, tile.scales, rows, tile.count, stride, out);
      continue;
    }
    for (int j = 0; j < stride; j += 2 * kDoubleLanes) {
      if (made + 2 > std::min(first + 2 * kBlockRows, job.moments)) {
        add_block(column, tile.scales + j, stride, out + j);
        continue;
      }
      const Product one = next_product(), other = next_product();
      add_block(column, tile.scales + j, stride, out + j, one, other);
    }
  }
}

void add_shared_moments(const Accumulation& job, const SampleTile& tile, double* moments) {
  const auto* weights = reinterpret_cast<const Doubles*>(tile.weights);
  for (int m = 0; m < job.moments; ++m) {
    const Doubles* left = feature(tile, job.pairs[2 * m]);
    const Doubles* right = feature(tile, job.pairs[2 * m + 1]);
    Doubles sums[2] = {};
#pragma GCC unroll 16
    for (int v = 0; v < SampleTile::kVectors; ++v) {
      sums[v % 2] = mul_add(left[v] * weights[v], right[v], sums[v % 2]);
    }
    moments[m] += sum_lanes(sums[0] + sums[1]);
  }
}

// One system a lane, for the bands from `first`. Lanes past the last band repeat it.
void solve_lanes(const Systems& job, std::int64_t problem, int first, Doubles* memory) {
  const int n = job.terms, lanes = std::min(kDoubleLanes, job.bands - first);
  const auto read = [&](const double* rows, std::int64_t row, int width) {
    const double* values = rows + row * width;
    if (first + kDoubleLanes <= width) return load<Doubles>(values + first);
    return from_lanes<Doubles>([&](int lane) { return values[std::min(first + lane, width - 1)]; });
  };
  const auto write = [&](int step, Column<Doubles> x) {
    const std::int64_t solution = problem * std::max(job.path, 1) + step;
    double* row = job.solutions + solution * n * job.bands + first;
    for (int t = 0; t < n; ++t, row += job.bands) {
      if (lanes == kDoubleLanes) store(row, x[t]);
      for (int lane = 0; lane < lanes % kDoubleLanes; ++lane) row[lane] = x[t][lane];
    }
  };
  const auto penalty = [&](int row) {
    return read(job.penalties, problem * (job.path ? job.path : n) + row, job.bands);
  };

  const Column<Doubles> gram{memory, 1}, rhs = gram.from(n * n), x = rhs.from(n);
  for (int i = 0; i < n; ++i) {
    rhs[i] = read(job.rhs, problem * n + i, job.bands);
    for (int j = 0; j <= i; ++j) {
      gram[i * n + j] =
          read(job.moments, problem * job.moment_count + job.index[i * n + j], job.moment_width);
    }
  }
  solve_ridges(gram, rhs, x, n, job.root, job.path, penalty, write);
}

}  // namespace

template <>
void accumulate_share<kIsa>(const Accumulation& job, Share share, double* result,
                            std::vector<double>& scratch) {
  [[maybe_unused]] const FlushDenormals flush;
  SampleTile tile(job.samples, job.objective, scratch);
  const int rhs_size = tile.terms * tile.stride;
  for (; share.begin < share.end; share.begin += kPixels) {
    tile.read(share);
    if (!job.objective.relative) {
      weigh<false, false>(tile, result + rhs_size);
    } else if (!job.current) {
      weigh<true, false>(tile, result + rhs_size);
    } else {
      tile.predict(job.current + share.problem * rhs_size);
      weigh<true, true>(tile, result + rhs_size);
    }
    multiply<SampleTile::kPitch, 1, true>(tile.features, tile.truth, tile.terms, tile.count,
                                          tile.stride, result);
    (job.objective.relative ? add_moments : add_shared_moments)(job, tile,
                                                                result + job.moments_at());
  }
  double* peaks = result + job.result_size() - Accumulation::kPeaks;
  for (int lane = 0; lane < kDoubleLanes; ++lane) {
    peaks[0] = std::max<double>(peaks[0], tile.largest_norms[lane]);
    peaks[1] = std::max<double>(peaks[1], 1 / tile.smallest_norms[lane]);
  }
}

template <>
void score_share<kIsa>(const Scoring& job, Share share, double* result,
                       std::vector<double>& scratch) {
  [[maybe_unused]] const FlushDenormals flush;
  SampleTile tile(job.samples, job.objective, scratch);
  const int stride = tile.stride, size = tile.terms * stride;
  double* const scales = tile.scales;
  const double *const truths = tile.truth, *const estimates = tile.estimates;
  for (; share.begin < share.end; share.begin += kPixels) {
    tile.read(share);
    for (int p = 0; job.samples.weights && p < tile.count; ++p) {
      for (int b = 0; b < stride; ++b) scales[p * stride + b] *= tile.weights[p];
    }
    for (int candidate = 0; candidate < job.count; ++candidate) {
      tile.predict(job.candidates + (share.problem * job.count + candidate) * size);
      for (int b = 0; b < stride; b += 2 * kDoubleLanes) {
        Doubles sums[2] = {};
        for (int at = b; at < tile.count * stride; at += stride) {
          for (int half = 0, i = at; half < 2; ++half, i += kDoubleLanes) {
            sums[half] += deviation(load<Doubles>(estimates + i), load<Doubles>(truths + i),
                                    load<Doubles>(scales + i));
          }
        }
        add_to(result + candidate * stride + b, sums[0]);
        add_to(result + candidate * stride + b + kDoubleLanes, sums[1]);
      }
    }
  }
}

template <>
void solve_group<kIsa>(const Systems& job, std::int64_t problem, int first_band,
                       std::vector<double>& scratch) {
  [[maybe_unused]] const FlushDenormals flush;
  const int n = job.terms, workspace = job.path ? RidgePath<Doubles>::workspace(n) : 0;
  Doubles* memory = vectors_in(scratch, n * n + 2 * n + workspace);
  const int end = std::min(job.bands, first_band + kBandGroup);
  for (int first = first_band; first < end; first += kDoubleLanes) {
    solve_lanes(job, problem, first, memory);
  }
}

}  // namespace respectra
