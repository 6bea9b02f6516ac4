// 32 training pixels in float64, for one warp. The twin of cpu/kernels/sample_tile.hpp.
#pragma once

#include "cpu/training.hpp"
#include "cuda/warp.cuh"
#include "math/losses.hpp"

namespace respectra::cuda {

// The part of a job that is worked on at once: some members of each of some problems.
struct Chunk {
  std::int64_t first_problem, first_member;
  int problems, members;

  __host__ __device__ int tiles_per_problem() const { return divide_up(members, kWarp); }
};

// A lane's part of whatever has bands: four bands of four pixels.
struct Patch {
  static constexpr int kSide = 4;
  // A warp's patches cover this many pixels, and 32 bands.
  static constexpr int kPixels = 16;

  Quad<double> values[kSide];
  RESPECTRA_DEVICE Quad<double>& operator[](int p) { return values[p]; }
  RESPECTRA_DEVICE const Quad<double>& operator[](int p) const { return values[p]; }
};

RESPECTRA_DEVICE double value_in(const Table& table, std::int64_t pixel, int column) {
  const std::int64_t at = pixel * table.width + column;
  return table.single ? __ldg(static_cast<const float*>(table.data) + at)
                      : __ldg(static_cast<const double*>(table.data) + at);
}

class SampleTile {
 public:
  // Doubles from one of a pixel's values to its next. Rows start on 16 bytes, in different banks.
  static constexpr int kPitch = kWarp + 2;

  __host__ __device__ static std::size_t bytes(const Objective& objective) {
    const Expansion<double>& e = objective.expansion;
    return sizeof(double) * kPitch *
           (2 + 2 * e.channels + e.slots + (objective.rotation ? e.terms : 0));
  }

  // `spill` has room for every block, or is null if shared memory has.
  RESPECTRA_DEVICE SampleTile(const Samples& samples, const Objective& objective, double* spill)
      : lane(threadIdx.x),
        stride(padded(samples.spectra.width)),
        terms(objective.expansion.terms),
        samples_(samples),
        objective_(objective) {
    weights =
        spill ? spill + blockIdx.x * bytes(objective) / sizeof(double) : shared_memory<double>();
    numbers_ = reinterpret_cast<std::int64_t*>(weights + kPitch);
    colours_ = weights + 2 * kPitch;
    expanded_ = colours_ + 2 * samples.colours.width * kPitch;
    features = expanded_ + (objective.rotation ? objective.expansion.slots * kPitch : 0);
  }

  // Reads one of a chunk's tiles, and gives the L1 norm of this lane's colour. Past `count`,
  // pixels repeat the last with weight 0.
  RESPECTRA_DEVICE double read(const Chunk& chunk, int tile) {
    const int first = tile % chunk.tiles_per_problem() * kWarp;
    problem = chunk.first_problem + tile / chunk.tiles_per_problem();
    place = std::int64_t{tile / chunk.tiles_per_problem()} * chunk.members + first;
    count = min(kWarp, chunk.members - first);
    const std::int64_t member = chunk.first_member + first + min(lane, count - 1);
    const std::int64_t number =
        samples_.members ? samples_.members[problem * samples_.size + member] : member;
    // The tile before may still be in use.
    __syncwarp();
    numbers_[lane] = number;
    weights[lane] = lane >= count ? 0 : samples_.weights ? samples_.weights[number] : 1;
    const double norm = expand_colour(number);
    if (objective_.rotation) rotate();
    __syncwarp();
    return norm;
  }

  // The first pixel and band of this lane's patch, in a part of the tile.
  RESPECTRA_DEVICE int pixel_in(int half) const { return half * Patch::kPixels + lane / 8 * 4; }
  RESPECTRA_DEVICE int band_in(int slab) const { return slab * kWarp + lane % 8 * 4; }

  RESPECTRA_DEVICE Patch truth(int pixel, int band) const {
    Patch patch = {};
#pragma unroll
    for (int p = 0; p < Patch::kSide; ++p) {
#pragma unroll
      for (int b = 0; b < Patch::kSide; ++b) {
        if (band + b >= samples_.spectra.width) continue;
        patch[p][b] = value_in(samples_.spectra, numbers_[pixel + p], band + b);
      }
    }
    return patch;
  }

  // What makes errors relative, or ones if the objective is not.
  RESPECTRA_DEVICE Patch scales(const Patch& truths, int pixel, int band) const {
    const int channels = objective_.pilot ? samples_.colours.width : 0;
    Patch patch = multiply(colours_ + pixel, objective_.pilot, band, channels);
#pragma unroll
    for (int p = 0; p < Patch::kSide; ++p) {
#pragma unroll
      for (int b = 0; b < Patch::kSide; ++b) {
        patch[p][b] =
            objective_.relative ? relative_scale(truths[p][b], patch[p][b], objective_.floor) : 1;
      }
    }
    return patch;
  }

  // From padded (terms, bands) coefficients.
  RESPECTRA_DEVICE Patch estimates(const double* coefficients, int pixel, int band) const {
    return multiply(features + pixel, coefficients, band, terms);
  }

  // Sums a lane's four bands over the warp's patches, into a padded row.
  RESPECTRA_DEVICE void write_total(Quad<double> sums, double* row, int band) const {
#pragma unroll
    for (int b = 0; b < Patch::kSide; ++b) {
      sums[b] += __shfl_xor_sync(kWholeWarp, sums[b], 8);
      sums[b] += __shfl_xor_sync(kWholeWarp, sums[b], 16);
    }
    if (lane < 8 && band < stride) *reinterpret_cast<Quad<double>*>(row + band) = sums;
  }

  const int lane, stride, terms;
  int count = 0;
  // `place` counts members from the start of the chunk.
  std::int64_t problem = 0, place = 0;
  // (32) and (terms, kPitch).
  double *weights, *features;

 private:
  // Bands past the padded row give zeros.
  RESPECTRA_DEVICE Patch multiply(const double* pixels, const double* matrix, int band,
                                  int inner) const {
    Patch sums = {};
    if (band >= stride) return sums;
#pragma unroll 4
    for (int k = 0; k < inner; ++k) {
      const Quad<double> left = quad_at(pixels + k * kPitch);
      const Quad<double> right = quad_at(matrix + k * stride + band);
#pragma unroll
      for (int p = 0; p < Patch::kSide; ++p) {
#pragma unroll
        for (int b = 0; b < Patch::kSide; ++b) sums[p][b] = mul_add(left[p], right[b], sums[p][b]);
      }
    }
    return sums;
  }

  RESPECTRA_DEVICE double expand_colour(std::int64_t number) const {
    const int channels = samples_.colours.width;
    const Column<double> colour{colours_ + lane, kPitch}, out{expanded_ + lane, kPitch};
    double norm = 0;
    for (int c = 0; c < channels; ++c)
      norm += abs(colour[c] = value_in(samples_.colours, number, c));
    const double allowed = clamp(norm, objective_.dimmest, objective_.brightest);
    const bool outside = norm != allowed && norm > 0;
    const double factor = outside ? norm / allowed : 1;
    const Column<double> confined = colour.from(channels);
    for (int c = 0; c < channels; ++c) confined[c] = outside ? colour[c] / factor : colour[c];
    expand(objective_.expansion, confined, out);
    for (int t = 0; outside && t < terms; ++t) out[t] *= factor;
    return norm;
  }

  RESPECTRA_DEVICE void rotate() const {
    for (int t = 0; t < terms; ++t) {
      double sum = 0;
      for (int k = 0; k < terms; ++k) {
        sum =
            mul_add(__ldg(objective_.rotation + k * terms + t), expanded_[k * kPitch + lane], sum);
      }
      features[t * kPitch + lane] = sum;
    }
  }

  const Samples& samples_;
  const Objective& objective_;
  std::int64_t* numbers_;
  double *colours_, *expanded_;
};

}  // namespace respectra::cuda
