// The heavy steps of fitting, on a GPU. The jobs and results are those of cpu/training.hpp, with
// every pointer to device memory. Sums have a fixed order, so a card always gives the same bits.
#pragma once

#include <functional>

#include "cpu/training.hpp"
#include "cuda/queue.hpp"

namespace respectra::cuda {

struct Scratch {
  // Roughly how much a step should use.
  std::size_t bytes;
  // Gives memory that lasts until the work now queued is done.
  std::function<double*(std::int64_t count)> allocate;
};

void accumulate(const Accumulation& job, double* results, const Scratch& scratch,
                const Queue& queue);
void score(const Scoring& job, double* results, const Scratch& scratch, const Queue& queue);
void solve(const Systems& job, const Scratch& scratch, const Queue& queue);

}  // namespace respectra::cuda
