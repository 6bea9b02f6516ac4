// Mixing a short code straight into a contiguous output, with no buffer between.
//
// With three to six terms a pixel costs less to compute than to store, so storing it twice shows.
// Output vectors are aligned and a pixel starts partway through one, so each sum is rotated and
// joined to the one before. The bits are those of `mix`.
#pragma once

#include "cpu/kernels/mix.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

// `drain` holds less than a vector: the start of the one that the first pixel completes. It is
// left likewise, with those bytes in `spare`.
using DirectMixer = void (*)(const Mixing<float>&, int count, Drain& drain, std::byte* spare);

#ifdef __AVX2__

// values[from mod kLanes] in each lane.
RESPECTRA_INLINE Floats permute(Floats values, Ints from) {
#if defined(__AVX512F__)
  return _mm512_permutexvar_ps(reinterpret<__m512i>(from), values);
#elif RESPECTRA_LANE_BYTES == 32
  return _mm256_permutevar8x32_ps(values, reinterpret<__m256i>(from));
#else
  return from_lanes<Floats>([&](int lane) { return values[from[lane] & (kLanes - 1)]; });
#endif
}

// `Vectors` is the number in a pixel's spectrum, or 0 if that is not a constant.
template <bool Sparse, int Terms, bool Streaming, int Vectors>
void mix_tile_direct(const Mixing<float>& mixing, int count, Drain& drain, std::byte* spare) {
  const Mixing<float> m = mixing;
  const int bands = static_cast<int>(m.out_stride);
  const int vectors = Vectors ? Vectors : (bands + kLanes - 1) / kLanes;
  const std::ptrdiff_t stride = Vectors ? Vectors * kLanes : m.stride;
  const int last_lanes = bands - (vectors - 1) * kLanes;
  std::byte* to = drain.to;
  int filled = static_cast<int>(drain.bytes / sizeof(float));
  // Negative in the lanes that `pending` fills.
  Ints from = from_lanes<Ints>([](int lane) { return lane; }) - filled;
  Floats pending = load<Floats>(drain.from);
  // Fetching the start of three rows ahead pays; fetching more costs as much as it saves.
  constexpr int kAhead = 8;
  const int fetched = Sparse && m.outgrows_cache ? count : 0;
  const auto fetch = [&](int pixel) {
    for (int t = 0; t < 3; ++t) __builtin_prefetch(m.table + m.rows[t * kTile + pixel] * stride);
  };
  for (int pixel = 2; pixel < min(kAhead, fetched); ++pixel) fetch(pixel);
  for (int pixel = 0; pixel < count; ++pixel) {
    if (Sparse && pixel + kAhead < fetched) fetch(pixel + kAhead);
    const float* rows[Terms];
    Floats weights[Terms];
    for (int t = 0; t < Terms; ++t) {
      rows[t] = m.table + (Sparse ? m.rows[t * kTile + pixel] : t) * stride;
      weights[t] = splat<Floats>(m.weights[t * kTile + pixel]);
    }
    const auto join = [&](int v) __attribute__((always_inline)) {
      Floats sum = load<Floats>(rows[0] + v * kLanes) * weights[0];
      for (int t = 1; t < Terms; ++t)
        sum = mul_add(load<Floats>(rows[t] + v * kLanes), weights[t], sum);
      const Floats before = std::exchange(pending, permute(sum, from));
      return from < 0 ? before : pending;
    };
    for (int v = 0; v < vectors - 1; ++v, to += sizeof(Floats))
      store_aligned<Streaming>(to, join(v));
    const Floats last = join(vectors - 1);
    filled += last_lanes;
    from -= last_lanes;
    if (filled >= kLanes) {
      store_aligned<Streaming>(to, last);
      to += sizeof(Floats);
      filled -= kLanes;
      from += kLanes;
    } else {
      pending = last;
    }
  }
  store(spare, pending);
  drain.from = spare;
  drain.to = to;
  drain.bytes = filled * sizeof(float);
}

template <bool Sparse, int Terms>
DirectMixer direct_mixer_for(int bands, bool streaming) {
  // The usual 31 bands get a loop of their own.
  constexpr int kUsual = 32 / kLanes;
  if ((bands + kLanes - 1) / kLanes == kUsual) {
    return streaming ? mix_tile_direct<Sparse, Terms, true, kUsual>
                     : mix_tile_direct<Sparse, Terms, false, kUsual>;
  }
  return streaming ? mix_tile_direct<Sparse, Terms, true, 0>
                   : mix_tile_direct<Sparse, Terms, false, 0>;
}

// The kernel for this stage, or none if its code is long enough to hide a buffer's cost.
inline DirectMixer direct_mixer(const Stage& stage, bool streaming) {
  const int terms = stage.mixed_terms(), bands = stage.outputs;
  if (terms == 3)
    return (stage.sparse ? direct_mixer_for<true, 3> : direct_mixer_for<false, 3>)(bands,
                                                                                   streaming);
  if (terms == 4 && !stage.sparse) return direct_mixer_for<false, 4>(bands, streaming);
  return terms == 6 && stage.sparse ? direct_mixer_for<true, 6>(bands, streaming) : nullptr;
}

#else

// Narrower instruction sets cannot rotate a vector by a variable amount.
inline DirectMixer direct_mixer(const Stage&, bool) { return nullptr; }

#endif

}  // namespace RESPECTRA_ISA
}  // namespace respectra
