// Batched ridge regression: one system to a thread, by the arithmetic of math/ridge.hpp.
#include "math/ridge.hpp"

#include <algorithm>

#include "cuda/training.hpp"
#include "cuda/warp.cuh"

namespace respectra::cuda {
namespace {

// The Gram matrix, the right-hand side, a solution, and a path's workspace.
__host__ __device__ std::int64_t values_per_system(const Systems& job) {
  const int n = job.terms;
  return n * n + 2 * n + (job.path ? RidgePath<double>::workspace(n) : 0);
}

RESPECTRA_DEVICE void solve_system(const Systems& job, std::int64_t problem, int band,
                                   Column<double> gram) {
  const int n = job.terms;
  const double* moments =
      job.moments + problem * job.moment_count * job.moment_width + min(band, job.moment_width - 1);
  const double* penalties = job.penalties + problem * (job.path ? job.path : n) * job.bands + band;
  const auto penalty = [&](int row) { return penalties[row * job.bands]; };
  const auto write = [&](int step, Column<double> x) {
    const std::int64_t solution = problem * max(job.path, 1) + step;
    for (int t = 0; t < n; ++t) job.solutions[(solution * n + t) * job.bands + band] = x[t];
  };

  const Column<double> rhs = gram.from(n * n), x = rhs.from(n);
  for (int i = 0; i < n; ++i) {
    rhs[i] = job.rhs[(problem * n + i) * job.bands + band];
    for (int j = 0; j <= i; ++j) {
      gram[i * n + j] = moments[std::int64_t{job.index[i * n + j]} * job.moment_width];
    }
  }
  solve_ridges(gram, rhs, x, n, job.root, job.path, penalty, write);
}

// A warp's systems are interleaved in `memory`, so that its lanes read adjacent values.
__global__ void __launch_bounds__(kWarp, 8)
    solve_systems(const __grid_constant__ Systems job, double* memory) {
  const Column<double> own{memory + blockIdx.x * kWarp * values_per_system(job) + threadIdx.x,
                           kWarp};
  for (std::int64_t system = blockIdx.x * kWarp + threadIdx.x; system < job.problems * job.bands;
       system += gridDim.x * kWarp) {
    solve_system(job, system / job.bands, static_cast<int>(system % job.bands), own);
  }
}

}  // namespace

void solve(const Systems& job, const Scratch& scratch, const Queue& queue) {
  if (job.problems == 0) return;
  const std::int64_t per_block = kWarp * values_per_system(job);
  const auto blocks =
      std::clamp<std::int64_t>(scratch.bytes / sizeof(double) / per_block, 1,
                               divide_up<std::int64_t>(job.problems * job.bands, kWarp));
  Launcher(queue).launch(solve_systems, {blocks, kWarp}, job, scratch.allocate(blocks * per_block));
}

}  // namespace respectra::cuda
