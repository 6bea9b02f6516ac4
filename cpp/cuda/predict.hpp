// Running a program on a GPU: one kernel a stage, over chunks whose intermediates fit in scratch.
#pragma once

#include <optional>
#include <vector>

#include "cuda/kinds.hpp"
#include "cuda/queue.hpp"
#include "program/image.hpp"

namespace respectra::cuda {

// Pixels within a chunk are counted in 32 bits, with room for a grid's stride past the end.
inline constexpr int kLargestChunk = 1 << 28;

class Predictor {
 public:
  // The reader's arrays must point to device memory.
  explicit Predictor(const Reader& reader);

  const Program& program() const { return program_; }
  // Scratch for each pixel of a chunk, and all that a chunk of this size needs.
  std::size_t bytes_per_pixel() const;
  std::size_t scratch_bytes(int chunk) const;

  // Every pointer is to device memory. Values must be aligned, and `scratch` to 256 bytes.
  // `decoding` holds the linear value of each integer, if the pixels are integers.
  void run(const Job& job, const float* decoding, int chunk, std::byte* scratch,
           const Queue& queue) const;

 private:
  Program program_;
  // For each step.
  std::vector<std::optional<Horner>> horners_;
};

}  // namespace respectra::cuda
