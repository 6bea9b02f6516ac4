// Writing a slab from the staging area, with adjacent lanes at adjacent addresses in every layout.
#pragma once

#include "cuda/tile.cuh"
#include "math/encodings.hpp"

namespace respectra::cuda {

// Calls `body` with a value of the type that stores this kind of float.
template <class Body>
RESPECTRA_DEVICE void with_stored_type(Element element, Body body) {
  if (element == Element::float32) {
    body(float{});
  } else if (element == Element::float16) {
    body(std::uint16_t{});
  } else {
    body(double{});
  }
}

template <class T>
RESPECTRA_DEVICE T stored(float value) {
  if constexpr (std::is_integral_v<T>) {
    return float_to_half(value);
  } else {
    return value;
  }
}

// A whole tile that lies in the image as it does in the staging area. Streaming stores leave the
// caches to the model's table.
template <class T>
RESPECTRA_DEVICE void write_run(const Tile& tile, int width, Quad<T>* out) {
#pragma unroll
  for (int round = 0; round < kSlab / 4; ++round) {
    const int quad = round * kWarp + tile.lane;
    if (quad >= width * (kWarp / 4)) break;
    const Quad<float> v = quad_at(tile.staging->values + 4 * quad);
    if constexpr (std::is_same_v<T, float>) {
      __stcs(reinterpret_cast<float4*>(out + quad), float4{v[0], v[1], v[2], v[3]});
    } else {
      out[quad] = {{stored<T>(v[0]), stored<T>(v[1]), stored<T>(v[2]), stored<T>(v[3])}};
    }
  }
}

template <class T>
RESPECTRA_DEVICE void write_planes(const Tile& tile, int width, std::byte* own, std::int64_t step) {
  if (tile.pixel() >= tile.count) return;
  const float* slab = tile.own_slab(width);
  for (int band = 0; band < width; ++band) {
    *reinterpret_cast<T*>(own + band * step) = stored<T>(slab[band]);
  }
}

template <class T>
RESPECTRA_DEVICE void write_rows(const Tile& tile, int width, std::byte* own, std::int64_t step) {
  tile.staging->places[tile.pixel()] = own;
  __syncwarp();
  if (tile.lane >= width) return;
  const float* band = tile.staging->values + tile.lane;
#pragma unroll 4
  for (int p = 0; p < tile.count; ++p) {
    *reinterpret_cast<T*>(tile.staging->places[p] + tile.lane * step) =
        stored<T>(band[p * pitch_for(width)]);
  }
}

RESPECTRA_DEVICE void write_slab(const Pass& pass, const Tile& tile, int first_band, int width) {
  const Image& out = pass.out;
  const std::int64_t step = out.channel_stride;
  with_stored_type(out.element, [&]<class T>(T) {
    constexpr int kSize = sizeof(T);
    if (out.rank == 1 && step == kSize && out.pixel_stride() == width * kSize &&
        pitch_for(width) == width && tile.count == kWarp) {
      std::byte* start = out.run_at(pass.first_out + tile.first).start + first_band * step;
      if (reinterpret_cast<std::uintptr_t>(start) % alignof(Quad<T>) == 0) {
        return write_run(tile, width, reinterpret_cast<Quad<T>*>(start));
      }
    }
    std::byte* own = out.run_at(pass.first_out + tile.source()).start + first_band * step;
    if (step == kSize || step == -kSize) {
      write_rows<T>(tile, width, own, step);
    } else {
      write_planes<T>(tile, width, own, step);
    }
  });
}

}  // namespace respectra::cuda
