// All bands' normal equations as one matrix product: (rows, pixels) x (pixels, bands), where a row
// is a product of two features, made as it is needed. A right-hand side is a feature times one.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "cuda/sample_kernels.cuh"

namespace respectra::cuda {

// How the product is divided. A block takes some groups of rows, 32 bands and a part of a problem.
struct MomentPlan {
  // A thread sums 9 rows of 8 bands. That fills its registers, and the 451 moments and 83
  // right-hand sides of an order-6 polynomial then fill one block.
  static constexpr int kRows = 9, kBands = 8, kLanes = kWarp / kBands;
  static constexpr int kMostThreads = 256, kMostStaged = 16;

  explicit MomentPlan(const Accumulation& job)
      : record(job),
        rhs_groups(divide_up(job.objective.expansion.terms, kRows)),
        groups(rhs_groups + divide_up(job.moments, kRows)),
        threads(std::min(divide_up(groups * kLanes, kWarp) * kWarp, int{kMostThreads})),
        row_blocks(divide_up(groups * kLanes, threads)),
        width(record.features + Record::kSlabValues),
        staged(std::min<int>(kMostSharedBytes / (2 * sizeof(double) * width), int{kMostStaged})) {}

  std::size_t shared_bytes() const { return 2 * sizeof(double) * width * staged; }

  Record record;
  int rhs_groups, groups, threads, row_blocks;
  // Two buffers in shared memory each hold `staged` pixels of `width` values.
  int width, staged;
  int parts = 1;
};

// Starts to copy some records' features, and one slab of their weights, to shared memory.
RESPECTRA_DEVICE void stage_records(const MomentPlan& plan, const double* records, int count,
                                    int slab, double* buffer) {
  for (int at = 2 * threadIdx.x; at < count * plan.width; at += 2 * blockDim.x) {
    const int pixel = at / plan.width, value = at % plan.width;
    const int skipped = value < plan.record.features ? 0 : slab * Record::kSlabValues;
    __pipeline_memcpy_async(buffer + at, records + pixel * plan.record.size + value + skipped, 16);
  }
  __pipeline_commit();
}

// One thread's rows.
class MomentSums {
 public:
  RESPECTRA_DEVICE MomentSums(const Accumulation& job, const MomentPlan& plan, int group)
      : band_(2 * (threadIdx.x % MomentPlan::kLanes)) {
    const int terms = job.objective.expansion.terms;
    const bool rhs = group < plan.rhs_groups;
    first_row_ = rhs ? group * kRows : terms + (group - plan.rhs_groups) * kRows;
    last_row_ = (rhs ? terms : terms + job.moments) - 1;
    weights_ = plan.record.features + (rhs ? kWarp : 0) + band_;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int row = min(first_row_ + r, last_row_);
      left_[r] = rhs ? row : job.pairs[2 * (row - terms)];
      right_[r] = rhs ? terms : job.pairs[2 * (row - terms) + 1];
    }
  }

  RESPECTRA_DEVICE void add(const double* pixel) {
    Pair weights[kPairs];
#pragma unroll
    for (int i = 0; i < kPairs; ++i) {
      weights[i] = *reinterpret_cast<const Pair*>(pixel + weights_ + i * kPairStep);
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const double product = pixel[left_[r]] * pixel[right_[r]];
#pragma unroll
      for (int i = 0; i < kPairs; ++i) {
        sums_[r][i].low = mul_add(product, weights[i].low, sums_[r][i].low);
        sums_[r][i].high = mul_add(product, weights[i].high, sums_[r][i].high);
      }
    }
  }

  RESPECTRA_DEVICE void write(double* rows, int stride, int slab) const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
#pragma unroll
      for (int i = 0; i < kPairs; ++i) {
        const int band = slab * kWarp + band_ + i * kPairStep;
        if (first_row_ + r > last_row_ || band >= stride) continue;
        *reinterpret_cast<Pair*>(rows + std::int64_t{first_row_ + r} * stride + band) = sums_[r][i];
      }
    }
  }

 private:
  // The four lanes of a group take turns at pairs of bands, which keeps them in different banks.
  static constexpr int kRows = MomentPlan::kRows, kPairs = MomentPlan::kBands / 2;
  static constexpr int kPairStep = 2 * MomentPlan::kLanes;
  struct alignas(16) Pair {
    double low, high;
  };

  int band_, first_row_, last_row_, weights_;
  int left_[kRows], right_[kRows];
  Pair sums_[kRows][kPairs] = {};
};

// `partials` is (problems, parts, terms + moments) padded rows.
static __global__ void __launch_bounds__(MomentPlan::kMostThreads, 1)
    sum_moments(const __grid_constant__ Accumulation job, const MomentPlan plan, const Chunk chunk,
                const double* all_records, double* partials) {
  const int slab = blockIdx.x % plan.record.slabs, rest = blockIdx.x / plan.record.slabs;
  const int row_block = rest % plan.row_blocks, share = rest / plan.row_blocks;
  const int length = divide_up(chunk.members, plan.parts), first = share % plan.parts * length;
  const int count = min(length, chunk.members - first);
  const double* records =
      all_records + (std::int64_t{share / plan.parts} * chunk.members + first) * plan.record.size;
  const auto buffer = [&](int start) {
    return shared_memory<double>() + start / plan.staged % 2 * plan.staged * plan.width;
  };
  const auto stage = [&](int start) {
    stage_records(plan, records + std::int64_t{start} * plan.record.size,
                  min(plan.staged, count - start), slab, buffer(start));
  };

  MomentSums sums(job, plan, (row_block * blockDim.x + threadIdx.x) / MomentPlan::kLanes);
  stage(0);
  for (int start = 0; start < count; start += plan.staged) {
    __pipeline_wait_prior(0);
    // Every thread's copies have now landed, and nobody still reads the other buffer.
    __syncthreads();
    stage(start + plan.staged);
    const double* pixel = buffer(start);
#pragma unroll 1
    for (int p = min(plan.staged, count - start); p > 0; --p, pixel += plan.width) sums.add(pixel);
  }
  const int stride = padded(job.samples.spectra.width);
  const std::int64_t rows = job.objective.expansion.terms + job.moments;
  sums.write(partials + share * rows * stride, stride, slab);
}

}  // namespace respectra::cuda
