// Reading a tile from an image of any type and strides.
#pragma once

#include <algorithm>
#include <array>

#include "cpu/kernels/tile.hpp"
#include "cpu/predict.hpp"
#include "math/encodings.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

template <class T>
T load_stored(const std::byte* source, bool swapped) {
  auto bytes = load<std::array<std::byte, sizeof(T)>>(source);
  if (swapped) std::reverse(bytes.begin(), bytes.end());
  return load<T>(bytes.data());
}

class TileReader {
 public:
  TileReader(const Job& job, int channels)
      : image_(job.pixels),
        channels_(channels),
        table_(decoding_table(job.pixels.element, job.srgb)),
        decodes_(job.srgb && !table_) {
    const int size = size_of(image_.element);
    gather_ = size == 1   ? gather_for<std::uint8_t>()
              : size == 2 ? gather_for<std::uint16_t>()
              : size == 4 ? gather_for<float>()
                          : gather_for<double>();
  }

  // Fills `tile.channels`, and returns a bit for each pixel that was not finite and is now black.
  std::uint64_t read(const Tile& tile) const {
    return (this->*gather_)(tile) && !decodes_ ? 0 : finish(tile);
  }

 private:
  static constexpr int kTilesAhead = 8;

  // Returns true if every value is known to be finite.
  using Gather = bool (TileReader::*)(const Tile&) const;

  template <class T>
  Gather gather_for() const {
    // The commonest spacings become constants, which saves a register and an add for each lane.
    const auto spaced = [&](int values) {
      return image_.pixel_stride() == values * int{sizeof(T)};
    };
    return image_.swapped ? &TileReader::gather_ragged<T>
           : spaced(3)    ? &TileReader::gather_tile<T, 3>
           : spaced(1)    ? &TileReader::gather_tile<T, 1>
                          : &TileReader::gather_tile<T, 0>;
  }

  template <class T>
  RESPECTRA_INLINE static float linear(T value, const float* table) {
    if constexpr (std::is_integral_v<T>) {
      return table[value];
    } else {
      return static_cast<float>(value);
    }
  }

  template <class T, int Spacing>
  bool gather_tile(const Tile& tile) const {
    auto [start, length] = image_.run_at(tile.first);
    if (length < kTile) return gather_ragged<T>(tile);
    const std::int64_t stride = Spacing ? Spacing * int{sizeof(T)} : image_.pixel_stride();
    const std::int64_t channel_stride = image_.channel_stride;
    const float* table = table_;
    Floats* out = reinterpret_cast<Floats*>(tile.channels);
    // Stays finite unless a value is not, or the sum overflows.
    Floats sums[kGroups] = {};
    for (int c = 0, channels = channels_; c < channels; ++c, start += channel_stride) {
      // Streaming stores starve the hardware prefetcher. Interleaved channels each fetch a part.
      const std::byte* ahead =
          start + kTilesAhead * kTile * stride + (Spacing == 1 ? 0 : c * kTile * sizeof(T));
      for (std::size_t at = 0; at < kTile * sizeof(T); at += kLine) __builtin_prefetch(ahead + at);
      for (int group = 0; group < kGroups; ++group) {
        const std::byte* pixels = start + group * kLanes * stride;
        const auto values = from_lanes<Floats>(
            [=](int lane) { return linear(load<T>(pixels + lane * stride), table); });
        sums[group] += * out++ = values;
      }
    }
    for (int group = 1; group < kGroups; ++group) sums[0] += sums[group];
    return sizeof(T) == 1 || !any(sums[0] - sums[0] != 0);
  }

  template <class T>
  bool gather_ragged(const Tile& tile) const {
    for (int c = 0; c < channels_; ++c)
      store(tile.channels + c * kTile + (tile.groups() - 1) * kLanes, Floats{});
    for (int p = 0; p < tile.count;) {
      auto [pixel, length] = image_.run_at(tile.first + p);
      for (; length > 0 && p < tile.count; --length, ++p, pixel += image_.pixel_stride()) {
        for (int c = 0; c < channels_; ++c) {
          const T value = load_stored<T>(pixel + c * image_.channel_stride, image_.swapped);
          tile.channels[c * kTile + p] = linear(value, table_);
        }
      }
    }
    return false;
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
  Gather gather_;
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
