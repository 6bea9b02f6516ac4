// The two steps of K-SVD (Aharon, Elad and Bruckstein, 2006). solvers/ksvd.py alternates them.
#pragma once

#include "cpu/dispatch.hpp"
#include "cpu/threads.hpp"
#include "math/stages/pursuit.hpp"

namespace respectra {

// `count` signals of `dimensions` values, each coded as `sparsity` weights on atoms.
struct SparseCodes {
  const float* signals;
  std::int64_t count;
  int dimensions, sparsity;
  std::int32_t* atoms;
  float* weights;
};

// Codes signals [begin, end).
template <Isa>
void pursue_range(const Pursuit& pursuit, const SparseCodes& codes, std::int64_t begin,
                  std::int64_t end);

// Replaces each of the (count, dimensions) unit atoms in turn, and its weights, by the best rank-1
// fit to what its signals lack without it. `misfits` gets each signal's squared error afterwards.
template <Isa>
void update_atoms(float* atoms, int count, const SparseCodes& codes, float* misfits,
                  const Workers& workers);

}  // namespace respectra
