// Redoing in float64 the pixels of a projection that float32 cannot be trusted with.
//
// They are few and scattered, so the stage's kernel only lists them, and a second kernel takes
// them a full warp at a time.
#pragma once

#include "cuda/horner.cuh"
#include "cuda/tile_input.cuh"
#include "cuda/tile_output.cuh"

namespace respectra::cuda {

template <class Kind>
inline constexpr bool kRefined = std::is_same_v<Kind, Projection> || std::is_same_v<Kind, Horner>;

RESPECTRA_DEVICE float magnitude_to_reach(const Stage& stage, const Projection& projection,
                                          Column<float> weights) {
  float magnitude[1];
  trusted_magnitudes(stage, projection, weights, magnitude);
  return magnitude[0];
}

RESPECTRA_DEVICE float magnitude_to_reach(const Stage&, const Horner&, Column<float> weights) {
  return trusted_magnitude(weights[kTotalMagnitude]);
}

RESPECTRA_DEVICE bool reaches(const float* slab, int width, float magnitude) {
  // One band settles nearly every pixel.
  if (abs(slab[width / 2]) >= magnitude) return true;
  for (int band = 0; band < width; ++band) {
    if (abs(slab[band]) >= magnitude) return true;
  }
  return false;
}

RESPECTRA_INLINE std::size_t exact_code_bytes(const Stage& stage) {
  return sizeof(double) * kWarp * (stage.channels + stage.weight_slots());
}

RESPECTRA_DEVICE void project_exactly(const Pass& pass, const Projection& projection,
                                      Column<double> features, int first_band, std::byte* out) {
  const double* row = projection.exact_table + first_band;
  double sums[kRowAlignment] = {};
  for (int t = 0; t < pass.stage.mixed_terms(); ++t, row += pass.stage.stride()) {
    const double feature = features[t];
#pragma unroll
    for (int b = 0; b < kRowAlignment; ++b) sums[b] = mul_add(feature, __ldg(row + b), sums[b]);
  }
  with_stored_type(pass.out.element, [&]<class T>(T) {
#pragma unroll
    for (int b = 0; b < kRowAlignment; ++b) {
      if (first_band + b >= pass.values) break;
      *reinterpret_cast<T*>(out + (first_band + b) * pass.out.channel_stride) =
          stored<T>(static_cast<float>(sums[b]));
    }
  });
}

static __global__ void __launch_bounds__(kWarp, 8)
    predict_exactly(const __grid_constant__ Pass pass,
                    const __grid_constant__ Projection projection) {
  const Stage& stage = pass.stage;
  double* memory =
      pass.codes ? reinterpret_cast<double*>(pass.codes + blockIdx.x * exact_code_bytes(stage))
                 : shared_memory<double>();
  const Column<double> channels{memory + threadIdx.x, kWarp};
  const Column<double> features = channels.from(stage.channels);
  const unsigned count = *pass.doubts.count;
  for (unsigned i = blockIdx.x * kWarp + threadIdx.x; i < count; i += gridDim.x * kWarp) {
    const int pixel = pass.doubts.pixels[i];
    read_pixel(pass, pixel, stage.channels, channels);
    encode_stage(stage, projection, Pixels<double>{channels, nullptr, 0, pass.level},
                 Code<double>{features, {}});
    std::byte* out = pass.out.run_at(pass.first_out + pixel).start;
    for (int band = 0; band < pass.values; band += kRowAlignment) {
      project_exactly(pass, projection, features, band, out);
    }
  }
}

}  // namespace respectra::cuda
