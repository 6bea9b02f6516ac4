// A tile: the 32 pixels that one warp takes through one stage. A block is one warp, so tiles never
// wait for each other.
#pragma once

#include "cuda/warp.cuh"
#include "math/stage.hpp"
#include "program/image.hpp"

namespace respectra::cuda {

// Floats from one of a pixel's values to its next. Rows start on 16 bytes, and eight values of
// one pixel fall in eight banks.
inline constexpr int kPitch = 36;
// Bands mixed and written at a time.
inline constexpr int kSlab = 32;

// The pixels of a projection that float32 cannot be trusted with, in no order.
struct Doubts {
  unsigned* count;
  int* pixels;
};

// One stage's work on one chunk of a job. Pixels are numbered from the chunk's start.
struct Pass {
  Stage stage;
  Image pixels, out;
  // Where the chunk starts in each image.
  std::int64_t first, first_out;
  int count;
  // Values written for each pixel: the outputs and, for a later stage, their padding.
  int values;
  bool last, srgb;
  // The linear value of each integer, if the pixels are integers.
  const float* decoding;
  float level;
  // The stage before's output, a padded row for each pixel.
  const float* previous;
  Doubts doubts;
  // Room for each block's code, or null if that fits in shared memory.
  std::byte* codes;
  // Adjacent tiles that a block takes in turn. They tend to need the same rows of the table.
  int run;
};

// What every block keeps in shared memory. The code may follow it.
struct alignas(16) Staging {
  // A slab of each pixel's spectrum, at `pitch_for` its width.
  float values[kWarp * (kSlab + 1)];
  std::byte* places[kWarp];
};

// Odd, so that a band of every pixel falls in its own bank.
RESPECTRA_DEVICE int pitch_for(int width) { return width | 1; }

// Mixing gives eight lanes to each of four adjacent pixels, and each such group wants the weights
// of all its pixels side by side.
RESPECTRA_DEVICE int pixel_of_column(int column) { return column % 8 * 4 + column / 8; }

RESPECTRA_INLINE std::size_t code_bytes(const Stage& stage) {
  const int rows = stage.sparse ? stage.mixed_terms() : 0;
  return sizeof(float) * kPitch * (stage.channels + stage.weight_slots() + rows);
}

struct Tile {
  RESPECTRA_DEVICE Tile(const Stage& stage, Staging* shared, void* code_memory)
      : lane(threadIdx.x),
        staging(shared),
        channels(static_cast<float*>(code_memory)),
        weights(channels + stage.channels * kPitch),
        rows(reinterpret_cast<std::int32_t*>(weights + stage.weight_slots() * kPitch)) {}

  // This lane's pixel within the tile. Past `count` its result is dropped.
  RESPECTRA_DEVICE int pixel() const { return pixel_of_column(lane); }
  // The pixel of the chunk that it reads, which always exists.
  RESPECTRA_DEVICE int source() const { return first + min(pixel(), count - 1); }
  RESPECTRA_DEVICE Column<float> own_channels() const { return {channels + lane, kPitch}; }
  RESPECTRA_DEVICE Code<float> own_code() const {
    return {{weights + lane, kPitch}, {rows + lane, kPitch}};
  }
  RESPECTRA_DEVICE float* own_slab(int width) const {
    return staging->values + pixel() * pitch_for(width);
  }

  int lane, first = 0, count = 0;
  Staging* staging;
  // Value i of a lane's pixel is at [i * kPitch + lane].
  float *channels, *weights;
  std::int32_t* rows;
};

}  // namespace respectra::cuda
