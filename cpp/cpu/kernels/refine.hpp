// Doing in float64 the pixels of a projection that float32 cannot be trusted with.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "cpu/kernels/mix.hpp"
#include "cpu/kernels/projection_tile.hpp"
#include "cpu/kernels/tile_input.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

class Refiner {
 public:
  explicit Refiner(const Job& job)
      : doubles_(job.pixels.element == Element::float64 && !job.srgb ? &job.pixels : nullptr) {}

  // `mix`, for a projection.
  void project(const Stage& stage, const Projection& projection, const Tile& tile, float* out,
               int out_stride, Drain& drain) {
    if (projection.always_exact) {
      std::iota(doubted_, doubted_ + tile.count, 0);
      return project_exactly(stage, projection, tile, tile.count, out, out_stride, drain);
    }
    mix(stage, tile, out, out_stride, drain);
    const int count = find_doubted(stage, projection, tile, out, out_stride);
    if (count == 0) return;
    redone_.resize(kTile * stage.stride());
    project_exactly(stage, projection, tile, count, redone_.data(), stage.stride(), drain);
    for (int i = 0; i < count; ++i) {
      std::copy_n(&redone_[i * stage.stride()], stage.outputs, out + doubted_[i] * out_stride);
    }
  }

 private:
  static constexpr int kExactLanes = kWidth<Doubles>;

  static bool reaches(const float* spectrum, int bands, float magnitude) {
    int band = 0;
    for (; band + kLanes <= bands; band += kLanes) {
      if (any(abs(load<Floats>(spectrum + band)) >= magnitude)) return true;
    }
    for (; band < bands; ++band) {
      if (std::abs(spectrum[band]) >= magnitude) return true;
    }
    return false;
  }

  // Fills `doubted_`, given the tile's features and their float32 result. Returns how many.
  int find_doubted(const Stage& stage, const Projection& projection, const Tile& tile,
                   const float* out, int out_stride) {
    const bool whole = tile.groups() == kGroups;
    Floats magnitudes[kGroups], alone[1];
    if (whole) trusted_magnitudes(stage, projection, tile.code(0).weights, magnitudes);
    int count = 0;
    for (int group = 0; group < tile.groups(); ++group) {
      if (!whole) trusted_magnitudes(stage, projection, tile.code(group).weights, alone);
      const Floats trusted = whole ? magnitudes[group] : alone[0];
      const int first = group * kLanes, lanes = min(kLanes, tile.count - first);
      const float* spectra = out + first * out_stride;
      // One band settles nearly every pixel.
      if (lanes == kLanes) {
        const float* middle = spectra + stage.outputs / 2;
        const auto probe = from_lanes<Floats>([=](int lane) { return middle[lane * out_stride]; });
        if (!any(~(abs(probe) >= trusted))) continue;
      }
      for (int lane = 0; lane < lanes; ++lane) {
        if (!reaches(spectra + lane * out_stride, stage.outputs, trusted[lane]))
          doubted_[count++] = first + lane;
      }
    }
    return count;
  }

  // The first `count` doubted pixels, as a tile of their own.
  void project_exactly(const Stage& stage, const Projection& projection, const Tile& tile,
                       int count, float* out, int out_stride, Drain& drain) {
    constexpr int kExactGroups = kTile / kExactLanes;
    values_.resize((stage.channels + stage.weight_slots()) * kExactGroups);
    Doubles *channels = values_.data(), *weights = channels + stage.channels * kExactGroups;
    for (int c = 0; c < stage.channels; ++c) {
      for (int group = 0; group * kExactLanes < count; ++group) {
        if (count == kTile && !doubles_) {
          const float* values = tile.channels + c * kTile + group * kExactLanes;
          channels[c * kExactGroups + group] = convert<Doubles>(load<Narrowed>(values));
          continue;
        }
        channels[c * kExactGroups + group] = from_lanes<Doubles>([&](int lane) {
          return value_of(tile, doubted_[min(group * kExactLanes + lane, count - 1)], c);
        });
      }
    }
    expand_tile(stage, projection, channels, weights, count);
    const Mixing<double> mixing(stage, projection.exact_table, reinterpret_cast<double*>(weights),
                                nullptr, out, out_stride);
    mix_tile<false, 0>(mixing, count, (stage.outputs + kExactLanes - 1) / kExactLanes, drain);
  }

  // Terms that cancel would magnify the rounding of float64 pixels too, so those are read again.
  RESPECTRA_INLINE double value_of(const Tile& tile, int pixel, int channel) const {
    if (!doubles_) return tile.channels[channel * kTile + pixel];
    const std::byte* stored = doubles_->run_at(tile.first + pixel).start;
    return load_stored<double>(stored + channel * doubles_->channel_stride, doubles_->swapped);
  }

  const Image* doubles_;
  int doubted_[kTile];
  std::vector<Doubles> values_;
  std::vector<float> redone_;
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
