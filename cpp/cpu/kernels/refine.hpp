// Redoing in float64 the pixels of a projection that float32 cannot be trusted with.
#pragma once

#include <cmath>
#include <vector>

#include "cpu/kernels/tile_input.hpp"
#include "math/stages/projection.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

class Refiner {
 public:
  explicit Refiner(const Job& job)
      : doubles_(job.pixels.element == Element::float64 && !job.srgb ? &job.pixels : nullptr) {}

  // `out` holds the tile's float32 result, and `tile.weights` its features.
  void refine(const Stage& stage, const Projection& projection, const Tile& tile, float* out,
              int out_stride) {
    Floats magnitudes[kGroups];
    if (tile.groups() == kGroups)
      trusted_magnitudes(stage, projection, tile.code(0).weights, magnitudes);
    for (int group = 0; group < tile.groups(); ++group) {
      Floats alone[1];
      if (tile.groups() < kGroups)
        trusted_magnitudes(stage, projection, tile.code(group).weights, alone);
      const Floats trusted = tile.groups() < kGroups ? alone[0] : magnitudes[group];
      const int first = group * kLanes, lanes = min(kLanes, tile.count - first);
      float* spectra = out + first * out_stride;
      // One band settles nearly every pixel.
      if (lanes == kLanes) {
        const float* middle = spectra + stage.outputs / 2;
        const auto probe = from_lanes<Floats>([=](int lane) { return middle[lane * out_stride]; });
        if (!any(~(abs(probe) >= trusted))) continue;
      }
      int expanded = -1;
      for (int lane = 0; lane < lanes; ++lane) {
        float* spectrum = spectra + lane * out_stride;
        if (reaches(spectrum, stage.outputs, trusted[lane])) continue;
        if (const int start = lane - lane % kExactLanes; start != expanded) {
          expand_exactly(stage, projection, tile, first + start);
          expanded = start;
        }
        project_exactly(stage, projection, lane % kExactLanes, spectrum);
      }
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

  void expand_exactly(const Stage& stage, const Projection& projection, const Tile& tile,
                      int first) {
    values_.resize(stage.weight_slots() + stage.channels);
    const Column<Doubles> features{values_.data(), 1}, x = features.from(stage.weight_slots());
    for (int c = 0; c < stage.channels; ++c) {
      x[c] = from_lanes<Doubles>([&](int lane) { return tile.channels[c * kTile + first + lane]; });
    }
    // Terms that cancel would magnify the rounding of float64 pixels too, so read them again.
    for (int lane = 0; doubles_ && lane < min(kExactLanes, tile.count - first); ++lane) {
      const std::byte* pixel = doubles_->run_at(tile.first + first + lane).start;
      for (int c = 0; c < stage.channels; ++c) {
        x[c][lane] = load_stored<double>(pixel + c * doubles_->channel_stride, doubles_->swapped);
      }
    }
    encode_stage(stage, projection, Pixels<Doubles>{x, nullptr, 0, tile.level},
                 Code<Doubles>{features, {}});
  }

  template <int Vectors>
  void project_block(const Stage& stage, const double* row, int lane, float* out, int bands) const {
    Doubles sums[Vectors] = {};
    for (int t = 0; t < stage.mixed_terms(); ++t, row += stage.stride()) {
      const Doubles weight = splat<Doubles>(values_[t][lane]);
#pragma GCC unroll 8
      for (int v = 0; v < Vectors; ++v) {
        sums[v] = mul_add(load<Doubles>(row + v * kExactLanes), weight, sums[v]);
      }
    }
    double exact[Vectors * kExactLanes];
#pragma GCC unroll 8
    for (int v = 0; v < Vectors; ++v) store(exact + v * kExactLanes, sums[v]);
    for (int b = 0; b < min(bands, Vectors * kExactLanes); ++b)
      out[b] = static_cast<float>(exact[b]);
  }

  void project_exactly(const Stage& stage, const Projection& projection, int lane,
                       float* spectrum) const {
    constexpr int kShort = kRowAlignment / kExactLanes, kLong = kShort < 8 ? 2 * kShort : kShort;
    int band = 0;
    for (; band + kLong * kExactLanes <= stage.stride(); band += kLong * kExactLanes) {
      project_block<kLong>(stage, projection.exact_table + band, lane, spectrum + band,
                           stage.outputs - band);
    }
    if (band < stage.outputs) {
      project_block<kShort>(stage, projection.exact_table + band, lane, spectrum + band,
                            stage.outputs - band);
    }
  }

  const Image* doubles_;
  std::vector<Doubles> values_;
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
