// Reading a tile from an image of any type and strides.
#pragma once

#include <algorithm>
#include <array>

#include "cpu/kernels/tile.hpp"
#include "cpu/predict.hpp"
#include "math/encodings.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

class TileReader {
 public:
  TileReader(const Job& job, int channels)
      : image_(job.pixels),
        channels_(channels),
        table_(decoding_table(job.pixels.element, job.srgb)),
        decodes_(job.srgb && !table_) {}

  // Fills `tile.channels`, and returns a bit for each pixel that was not finite and is now black.
  std::uint64_t read(std::int64_t first, const Tile& tile) const {
    switch (size_of(image_.element)) {
      case 1:
        gather_tile<std::uint8_t>(first, tile);
        return 0;
      case 2:
        gather_tile<std::uint16_t>(first, tile);
        break;
      case 4:
        gather_tile<float>(first, tile);
        break;
      default:
        gather_tile<double>(first, tile);
    }
    return finish(tile);
  }

 private:
  template <class T>
  RESPECTRA_INLINE static float linear(T value, const float* table) {
    if constexpr (std::is_integral_v<T>) {
      return table[value];
    } else {
      return static_cast<float>(value);
    }
  }

  template <class T>
  void gather_tile(std::int64_t first, const Tile& tile) const {
    const Image::Run run = image_.run_at(first);
    if (run.length < kTile || image_.swapped) return gather_ragged<T>(first, tile);
    const std::int64_t stride = image_.pixel_stride();
    // The commonest spacings become constants, which saves a register and an add for each lane.
    if (stride == 3 * sizeof(T)) return gather_run<T>(run.start, 3 * sizeof(T), tile);
    if (stride == sizeof(T)) return gather_run<T>(run.start, sizeof(T), tile);
    gather_run<T>(run.start, stride, tile);
  }

  template <class T>
  RESPECTRA_INLINE void gather_run(const std::byte* start, std::int64_t stride,
                                   const Tile& tile) const {
    const float* table = table_;
    Floats* out = reinterpret_cast<Floats*>(tile.channels);
    for (int c = 0; c < channels_; ++c, start += image_.channel_stride) {
      for (int group = 0; group < kGroups; ++group) {
        *out++ = from_lanes<Floats>([=](int lane) {
          return linear(load<T>(start + (group * kLanes + lane) * stride), table);
        });
      }
    }
  }

  template <class T>
  void gather_ragged(std::int64_t first, const Tile& tile) const {
    for (int c = 0; c < channels_; ++c)
      store(tile.channels + c * kTile + (tile.groups() - 1) * kLanes, Floats{});
    for (int p = 0; p < tile.count;) {
      auto [pixel, length] = image_.run_at(first + p);
      for (; length > 0 && p < tile.count; --length, ++p, pixel += image_.pixel_stride()) {
        for (int c = 0; c < channels_; ++c) {
          auto bytes = load<std::array<std::byte, sizeof(T)>>(pixel + c * image_.channel_stride);
          if (image_.swapped) std::reverse(bytes.begin(), bytes.end());
          tile.channels[c * kTile + p] = linear(load<T>(bytes.data()), table_);
        }
      }
    }
  }

  std::uint64_t finish(const Tile& tile) const {
    std::uint64_t bad = 0;
    for (int group = 0; group < tile.groups(); ++group) {
      const Column<Floats> x = Tile::column<Floats>(tile.channels, group);
      // Zero for a finite pixel, and NaN otherwise.
      Floats poison{};
      for (int c = 0; c < channels_; ++c) {
        if (decodes_) x[c] = srgb_to_linear(x[c]);
        poison += x[c] - x[c];
      }
      if (!any(poison != 0)) continue;
      for (int c = 0; c < channels_; ++c) x[c] = poison == 0 ? x[c] : Floats{};
      for (int lane = 0; lane < kLanes; ++lane) {
        bad |= std::uint64_t{poison[lane] != 0} << (group * kLanes + lane);
      }
    }
    return bad;
  }

  const Image& image_;
  int channels_;
  const float* table_;
  bool decodes_;
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
