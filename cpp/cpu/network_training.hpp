// Training a small network to minimise a weighted absolute error, by AdamW.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/dispatch.hpp"

namespace respectra {

// Layer widths are whole vectors of the widest instruction set; inputs and batches, whole blocks.
inline constexpr int kUnitAlignment = 16;
inline constexpr int kSampleAlignment = 8;

// The loss of a sample is the sum of `weights * |2^output - targets|`.
struct Examples {
  const float* inputs;
  const float* targets;
  const float* weights;
};

// One network's share of a run of steps. Hidden layers are rectified.
struct Lesson {
  // The inputs, then each layer's units.
  std::vector<int> widths;
  // Each layer's (inputs + 1, units) matrix in turn, with the biases last; then as many first
  // moments, and as many second moments.
  float* state;
  // (steps, batch) numbers of examples, and a learning rate for each step.
  const std::int32_t* order;
  const float* rates;
  int steps, batch;
  // Steps taken before these.
  int done;
  float decay;

  std::int64_t parameters() const {
    std::int64_t count = 0;
    for (std::size_t l = 1; l < widths.size(); ++l) count += (widths[l - 1] + 1) * widths[l];
    return count;
  }
};

template <Isa>
void train_network(const Examples& examples, const Lesson& lesson);

}  // namespace respectra
