#include "cuda/training.hpp"

#include "cuda/code_space.hpp"
#include "cuda/moments.cuh"

namespace respectra::cuda {
namespace {

// Keeps a chunk's tiles and blocks countable in 32 bits.
constexpr std::int64_t kMostChunkMembers = 1 << 24;
// A shorter part would spend more on writing its sums than on making them.
constexpr int kLeastPart = 256;

// Each problem has `parts` rows of `size` values. Every `step`th, from `first`, is wanted.
struct Partials {
  const double* first;
  std::int64_t size;
  int parts, step = 1;
};

// A block adds up 32 columns of one problem, with each warp taking every few rows.
__global__ void __launch_bounds__(kWarp* kWarp)
    add_partials(const Partials from, std::int64_t columns, double* results, std::int64_t size) {
  const std::int64_t blocks = divide_up<std::int64_t>(columns, kWarp);
  const std::int64_t problem = blockIdx.x / blocks;
  const std::int64_t column = blockIdx.x % blocks * kWarp + threadIdx.x % kWarp;
  const int warps = blockDim.x / kWarp;
  double sum = 0;
  if (column < columns) {
    const double* values = from.first + problem * from.parts * from.size + column * from.step;
#pragma unroll 8
    for (int part = threadIdx.x / kWarp; part < from.parts; part += warps) {
      sum += __ldg(values + part * from.size);
    }
  }
  double* sums = shared_memory<double>();
  sums[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x >= kWarp || column >= columns) return;
  for (int warp = 1; warp < warps; ++warp) sum += sums[warp * kWarp + threadIdx.x];
  results[problem * size + column] += sum;
}

// What the passes share: cutting a job into chunks, and adding up each one's partial sums.
class Sweep {
 public:
  // A chunk needs so many values of scratch for each tile, and for each problem.
  template <class Job>
  Sweep(const Job& job, double* results, std::int64_t per_tile, std::int64_t per_problem,
        const Scratch& scratch, const Queue& queue)
      : launcher(queue),
        largest(largest_chunk(job.samples, per_tile, per_problem, scratch.bytes / sizeof(double))),
        space(SampleTile::bytes(job.objective), kMostSharedBytes, tiles(largest)),
        spill(space.global_bytes ? scratch.allocate(space.global_bytes / sizeof(double)) : nullptr),
        samples_(job.samples),
        results_(results),
        size_(job.result_size()) {
    launcher.clear(results, sizeof(double) * samples_.problems * size_);
  }

  static int tiles(const Chunk& chunk) { return chunk.problems * chunk.tiles_per_problem(); }

  Launcher::Shape tile_shape(const Chunk& chunk) const {
    return {std::min(space.blocks, tiles(chunk)), kWarp, space.shared_bytes};
  }

  template <class Body>
  void for_each_chunk(Body body) const {
    const auto left = [](int most, std::int64_t rest) {
      return static_cast<int>(std::min<std::int64_t>(most, rest));
    };
    for (std::int64_t p = 0; p < samples_.problems; p += largest.problems) {
      for (std::int64_t m = 0; m < samples_.size; m += largest.members) {
        body(Chunk{p, m, left(largest.problems, samples_.problems - p),
                   left(largest.members, samples_.size - m)});
      }
    }
  }

  void add(const Chunk& chunk, const Partials& from, std::int64_t offset,
           std::int64_t columns) const {
    const int threads = kWarp * std::clamp(from.parts / 8, 1, kWarp);
    launcher.launch(add_partials,
                    {chunk.problems * divide_up<std::int64_t>(columns, kWarp), threads,
                     threads * sizeof(double)},
                    from, columns, results_ + chunk.first_problem * size_ + offset, size_);
  }

  const Launcher launcher;
  const Chunk largest;
  const CodeSpace space;
  double* const spill;

 private:
  static Chunk largest_chunk(const Samples& samples, std::int64_t per_tile,
                             std::int64_t per_problem, std::int64_t values) {
    const auto within = [](std::int64_t wanted, std::int64_t most) {
      return static_cast<int>(std::max<std::int64_t>(std::min(wanted, most), 1));
    };
    const int most_tiles = within(values / per_tile, kMostChunkMembers / kWarp);
    Chunk chunk{0, 0, 1, within(samples.size, most_tiles * kWarp)};
    const int own_tiles = chunk.tiles_per_problem();
    chunk.problems =
        within(std::min(samples.problems, values / (own_tiles * per_tile + per_problem)),
               most_tiles / own_tiles);
    return chunk;
  }

  const Samples& samples_;
  double* results_;
  std::int64_t size_;
};

// As many parts as fill the card once, since a block's registers leave no room for a second wave.
int parts_for(const MomentPlan& plan, const Chunk& chunk, int multiprocessors) {
  const std::int64_t resident = multiprocessors * (MomentPlan::kMostThreads / plan.threads);
  const std::int64_t each = std::int64_t{chunk.problems} * plan.row_blocks * plan.record.slabs;
  return static_cast<int>(
      std::clamp<std::int64_t>(resident / each, 1, divide_up(chunk.members, kLeastPart)));
}

}  // namespace

void accumulate(const Accumulation& job, double* results, const Scratch& scratch,
                const Queue& queue) {
  MomentPlan plan(job);
  const std::int64_t stride = job.stride(), size = job.result_size();
  const std::int64_t rhs = job.objective.expansion.terms * stride,
                     sums = rhs + job.moments * stride;
  const std::int64_t totals = Accumulation::kTotals * stride;
  const Sweep sweep(job, results, kWarp * plan.record.size + 2 * totals, sums, scratch, queue);
  const int multiprocessors = sweep.launcher.multiprocessors();
  std::int64_t most_shares = 0;
  sweep.for_each_chunk([&](const Chunk& chunk) {
    most_shares = std::max<std::int64_t>(most_shares,
                                         chunk.problems * parts_for(plan, chunk, multiprocessors));
  });
  const std::int64_t tiles = Sweep::tiles(sweep.largest);
  double* records = scratch.allocate(tiles * kWarp * plan.record.size);
  double* tile_totals = scratch.allocate(tiles * 2 * totals);
  double* partials = scratch.allocate(most_shares * sums);

  sweep.for_each_chunk([&](const Chunk& chunk) {
    plan.parts = parts_for(plan, chunk, multiprocessors);
    const auto blocks =
        std::int64_t{chunk.problems} * plan.parts * plan.row_blocks * plan.record.slabs;
    sweep.launcher.launch(weigh_samples, sweep.tile_shape(chunk), job, chunk, sweep.spill, records,
                          tile_totals, results + size - Accumulation::kPeaks, size);
    sweep.launcher.launch(sum_moments, {blocks, plan.threads, plan.shared_bytes()}, job, plan,
                          chunk, records, partials);
    sweep.add(chunk, {partials, sums, plan.parts}, 0, rhs);
    sweep.add(chunk, {tile_totals, totals, 2 * chunk.tiles_per_problem()}, rhs, totals);
    // Bands that are weighted alike have the same moments, so the first band's serve.
    const int step = job.objective.relative ? 1 : job.stride();
    sweep.add(chunk, {partials + rhs, sums, plan.parts, step}, job.moments_at(),
              (sums - rhs) / step);
  });
}

void score(const Scoring& job, double* results, const Scratch& scratch, const Queue& queue) {
  const std::int64_t size = job.result_size();
  const Sweep sweep(job, results, 2 * size, 0, scratch, queue);
  double* totals = scratch.allocate(Sweep::tiles(sweep.largest) * 2 * size);
  sweep.for_each_chunk([&](const Chunk& chunk) {
    sweep.launcher.launch(score_samples, sweep.tile_shape(chunk), job, chunk, sweep.spill, totals);
    sweep.add(chunk, {totals, size, 2 * chunk.tiles_per_problem()}, 0, size);
  });
}

}  // namespace respectra::cuda
