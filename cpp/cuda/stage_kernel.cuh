// The kernel that runs one stage of any kind: read, code, then mix and write a slab at a time.
#pragma once

#include "cuda/refine.cuh"
#include "cuda/route.cuh"

namespace respectra::cuda {

RESPECTRA_DEVICE void encode(const SmallPosterior& kind, const Pixels<float>& pixels,
                             const Code<float>& code) {
  Posterior posterior = kind.posterior;
  posterior.components = min(posterior.components, int{SmallPosterior::kMostComponents});
  encode(posterior, pixels, code);
}

// Kinds whose code always fits in shared memory, which the compiler then addresses directly.
template <class Kind>
inline constexpr bool kShortCode =
    std::is_same_v<Kind, Linear> || std::is_same_v<Kind, Lattice> || std::is_same_v<Kind, Horner>;

// Warps that a multiprocessor should hold, which caps registers. Kinds that wait on memory need
// many to hide its latency.
template <class Kind>
constexpr int resident_warps() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ != 800 && __CUDA_ARCH__ < 890
  constexpr int kMostBlocks = 16;
#else
  constexpr int kMostBlocks = 20;
#endif
  if (std::is_same_v<Kind, Horner>) return 12;
  return kShortCode<Kind> || std::is_same_v<Kind, WarpRoute> ? kMostBlocks : 8;
}

// The stage, with what its kind implies as constants, which unroll loops and remove branches.
template <class Kind>
RESPECTRA_INLINE Stage stage_for(Stage stage) {
  if constexpr (std::is_same_v<Kind, Lattice> || std::is_same_v<Kind, Horner>) stage.channels = 3;
  if constexpr (kShortCode<Kind>) stage.sparse = std::is_same_v<Kind, Lattice>;
  if constexpr (std::is_same_v<Kind, Horner>) {
    stage.skips = false;
    stage.terms = kVariables;
    stage.slots = kHornerSlots;
  }
  return stage;
}

template <class Kind>
RESPECTRA_DEVICE void run_tile(const Pass& pass, const Stage& stage, const Kind& kind,
                               const Tile& tile) {
  const bool finite = read_pixel(pass, tile.source(), stage.channels, tile.own_channels());
  const float* previous = kShortCode<Kind> ? nullptr : previous_row(pass, tile);
  encode_stage(stage, kind, Pixels<float>{tile.own_channels(), previous, 0, pass.level},
               tile.own_code());
  [[maybe_unused]] float magnitude = 0;
  [[maybe_unused]] bool settled = !finite || tile.pixel() >= tile.count;
  if constexpr (kRefined<Kind>)
    magnitude = magnitude_to_reach(stage, kind, tile.own_code().weights);
  __syncwarp();

  for (int band = 0; band < pass.values; band += kSlab) {
    const int width = min(kSlab, pass.values - band);
    mix(stage, kind, tile, band, width);
    __syncwarp();
    float* slab = tile.own_slab(width);
    if constexpr (kRefined<Kind>) settled = settled || reaches(slab, width, magnitude);
    if (!finite && pass.last) {
      for (int b = 0; b < width; ++b) slab[b] = kNan;
    }
    __syncwarp();
    write_slab(pass, tile, band, width);
    __syncwarp();
  }
  if constexpr (kRefined<Kind>) {
    if (!settled) pass.doubts.pixels[atomicAdd(pass.doubts.count, 1u)] = tile.source();
  }
}

template <class Kind>
__global__ void __launch_bounds__(kWarp, resident_warps<Kind>())
    predict_stage(const __grid_constant__ Pass pass, const __grid_constant__ Kind kind) {
  const Stage stage = stage_for<Kind>(pass.stage);
  Staging* staging = shared_memory<Staging>();
  void* code = staging + 1;
  if (!kShortCode<Kind> && pass.codes) code = pass.codes + blockIdx.x * code_bytes(stage);
  Tile tile(stage, staging, code);
  const int span = pass.run * kWarp;
  for (int start = blockIdx.x * span; start < pass.count; start += gridDim.x * span) {
    const int stop = min(start + span, pass.count);
    for (tile.first = start; tile.first < stop; tile.first += kWarp) {
      tile.count = min(kWarp, stop - tile.first);
      run_tile(pass, stage, kind, tile);
    }
  }
}

}  // namespace respectra::cuda
