// Reading a tile from an image of any type and strides.
#pragma once

#include "cuda/tile.cuh"
#include "math/encodings.hpp"

namespace respectra::cuda {

template <class T>
RESPECTRA_DEVICE T stored_at(const std::byte* place) {
  return __ldg(reinterpret_cast<const T*>(place));
}

RESPECTRA_DEVICE float linear_value(const Pass& pass, const std::byte* place) {
  const Element element = pass.pixels.element;
  float value;
  if (element == Element::float32) {
    value = stored_at<float>(place);
  } else if (element == Element::uint8) {
    return __ldg(pass.decoding + stored_at<std::uint8_t>(place));
  } else if (element == Element::uint16) {
    return __ldg(pass.decoding + stored_at<std::uint16_t>(place));
  } else if (element == Element::float16) {
    value = half_to_float(stored_at<std::uint16_t>(place));
  } else {
    value = static_cast<float>(stored_at<double>(place));
  }
  return pass.srgb ? srgb_to_linear(value) : value;
}

// Returns false for a pixel that is not finite, and leaves it black. In float64, linear float64
// pixels keep every digit.
template <class T>
RESPECTRA_DEVICE bool read_pixel(const Pass& pass, int pixel, int count, Column<T> channels) {
  const Image::Run run = pass.pixels.run_at(pass.first + pixel);
  const std::int64_t next_tile = run.length > kWarp ? kWarp * pass.pixels.pixel_stride() : 0;
  // Zero for a finite pixel, and NaN otherwise.
  float poison = 0;
  for (int c = 0; c < count; ++c) {
    const std::byte* place = run.start + c * pass.pixels.channel_stride;
    prefetch(place + next_tile);
    const float value = linear_value(pass, place);
    poison += value - value;
    const bool whole = sizeof(T) == 8 && pass.pixels.element == Element::float64 && !pass.srgb;
    channels[c] = whole ? stored_at<T>(place) : value;
  }
  if (poison == 0) return true;
  for (int c = 0; c < count; ++c) channels[c] = 0;
  return false;
}

// This lane's row of the stage before's output. Short rows come through the staging area, where
// reading one value of each costs one access instead of 32.
RESPECTRA_DEVICE const float* previous_row(const Pass& pass, const Tile& tile) {
  const std::int64_t stride = padded(pass.stage.previous);
  if (stride == 0 || stride > kSlab) return pass.previous + tile.source() * stride;
  if (tile.lane < stride) {
    const float* values = pass.previous + tile.first * stride + tile.lane;
#pragma unroll 8
    for (int p = 0; p < kWarp; ++p) {
      tile.staging->values[p * pitch_for(kSlab) + tile.lane] =
          __ldg(values + min(p, tile.count - 1) * stride);
    }
  }
  __syncwarp();
  return tile.own_slab(kSlab);
}

}  // namespace respectra::cuda
