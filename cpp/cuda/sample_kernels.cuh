// Passes over training pixels. Each half of a tile leaves a row of partial sums.
#pragma once

#include "cuda/sample_tile.cuh"

namespace respectra::cuda {

// What weighing leaves of a pixel for the sums of moments: its features and a one, then for each
// 32 bands their weights, and their weighted truths.
struct Record {
  static constexpr int kSlabValues = 2 * kWarp;

  __host__ __device__ explicit Record(const Accumulation& job)
      : features(divide_up(job.objective.expansion.terms + 1, 4) * 4),
        slabs(divide_up(padded(job.samples.spectra.width), kWarp)),
        size(features + slabs * kSlabValues) {}

  int features, slabs, size;
};

// Positive doubles order as their bits do, and a maximum does not depend on the order of arrival.
RESPECTRA_DEVICE void raise_to(double* peak, double value) {
  for (int step = 1; step < kWarp; step *= 2) {
    value = max(value, __shfl_xor_sync(kWholeWarp, value, step));
  }
  using Bits = unsigned long long;
  if (threadIdx.x == 0) atomicMax(reinterpret_cast<Bits*>(peak), reinterpret<Bits>(value));
}

RESPECTRA_DEVICE void weigh_patch(const Accumulation& job, const SampleTile& tile, int half,
                                  int slab, double* records, double* totals) {
  const Record record(job);
  const int pixel = tile.pixel_in(half), band = tile.band_in(slab);
  const bool reweights = job.objective.relative && job.current;
  const Patch truths = tile.truth(pixel, band), scales = tile.scales(truths, pixel, band);
  const Patch estimates =
      reweights ? tile.estimates(job.current + tile.problem * tile.terms * tile.stride, pixel, band)
                : Patch{};
  Quad<double> deviations = {}, mass = {}, left_out = {};
#pragma unroll
  for (int p = 0; p < Patch::kSide; ++p) {
    if (pixel + p >= tile.count) break;
    Quad<double> weights, weighted;
#pragma unroll
    for (int b = 0; b < Patch::kSide; ++b) {
      const double scale = scales[p][b];
      double weight = tile.weights[pixel + p];
      mass[b] += scale > 0 ? weight : 0;
      left_out[b] += scale > 0 ? 0 : 1;
      if (reweights) {
        const double error = deviation(estimates[p][b], truths[p][b], scale);
        deviations[b] = mul_add(weight, error, deviations[b]);
        weight *= reweighting(error);
      }
      weights[b] = weight * (scale * scale);
      weighted[b] = weights[b] * truths[p][b];
    }
    auto* out = reinterpret_cast<Quad<double>*>(records + (pixel + p) * record.size +
                                                record.features + slab * Record::kSlabValues);
    out[tile.lane % 8] = weights;
    out[tile.lane % 8 + 8] = weighted;
  }
  tile.write_total(deviations, totals + Accumulation::deviation * tile.stride, band);
  tile.write_total(mass, totals + Accumulation::mass * tile.stride, band);
  tile.write_total(left_out, totals + Accumulation::left_out * tile.stride, band);
}

// The reweighting of IRLS, when the job has current coefficients. `peaks` are those of problem 0.
static __global__ void __launch_bounds__(kWarp, 8)
    weigh_samples(const __grid_constant__ Accumulation job, const Chunk chunk, double* spill,
                  double* all_records, double* totals, double* peaks, std::int64_t result_size) {
  SampleTile tile(job.samples, job.objective, spill);
  const Record record(job);
  for (int t = blockIdx.x; t < chunk.problems * chunk.tiles_per_problem(); t += gridDim.x) {
    const double norm = tile.read(chunk, t);
    raise_to(peaks + tile.problem * result_size, norm);
    raise_to(peaks + tile.problem * result_size + 1, 1 / norm);

    double* records = all_records + tile.place * record.size;
    for (int term = tile.lane; term < record.features; term += kWarp) {
#pragma unroll 4
      for (int p = 0; p < tile.count; ++p) {
        records[p * record.size + term] =
            term < tile.terms ? tile.features[term * SampleTile::kPitch + p] : 1;
      }
    }
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      double* row = totals + (std::int64_t{2} * t + half) * Accumulation::kTotals * tile.stride;
      for (int slab = 0; slab < record.slabs; ++slab)
        weigh_patch(job, tile, half, slab, records, row);
    }
  }
}

RESPECTRA_DEVICE void score_patch(const Scoring& job, const SampleTile& tile, int half, int slab,
                                  double* totals) {
  const int pixel = tile.pixel_in(half), band = tile.band_in(slab);
  const Patch truths = tile.truth(pixel, band), scales = tile.scales(truths, pixel, band);
  const std::int64_t size = tile.terms * tile.stride;
  for (int candidate = 0; candidate < job.count; ++candidate) {
    const Patch estimates =
        tile.estimates(job.candidates + (tile.problem * job.count + candidate) * size, pixel, band);
    Quad<double> sums = {};
#pragma unroll
    for (int p = 0; p < Patch::kSide; ++p) {
      if (pixel + p >= tile.count) break;
#pragma unroll
      for (int b = 0; b < Patch::kSide; ++b) {
        sums[b] += deviation(estimates[p][b], truths[p][b], scales[p][b] * tile.weights[pixel + p]);
      }
    }
    tile.write_total(sums, totals + candidate * tile.stride, band);
  }
}

static __global__ void __launch_bounds__(kWarp, 8)
    score_samples(const __grid_constant__ Scoring job, const Chunk chunk, double* spill,
                  double* totals) {
  SampleTile tile(job.samples, job.objective, spill);
  for (int t = blockIdx.x; t < chunk.problems * chunk.tiles_per_problem(); t += gridDim.x) {
    tile.read(chunk, t);
#pragma unroll 1
    for (int half = 0; half < 2; ++half) {
      double* row = totals + (std::int64_t{2} * t + half) * job.count * tile.stride;
      for (int slab = 0; slab * kWarp < tile.stride; ++slab)
        score_patch(job, tile, half, slab, row);
    }
  }
}

}  // namespace respectra::cuda
