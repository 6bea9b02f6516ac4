// The weighted sum of table rows that ends every stage, with lanes as bands.
//
// Rows are written in whole vectors, so a pixel's last vector may spill into the next pixel's
// first. Pixels therefore go in rising order and blocks of bands in falling order, and the output
// needs a vector of slack. Every band sums its terms in the same order, whatever the blocking.
#pragma once

#include "cpu/kernels/drain.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

// 32 bands at once where the registers allow.
inline constexpr int kBlockVectors = kLanes == 16 ? 2 : 4;
inline constexpr int kBlockPixels = kRegisters * 3 / 4 / kBlockVectors;
static_assert(kTile % kBlockPixels == 0);

// The smallest L2 cache in common use.
inline constexpr std::size_t kCachedTableBytes = 512 << 10;

// Sums are taken in T, and stored as float32.
template <class T>
struct Mixing {
  Mixing(const Stage& stage, const T* stage_table, const T* tile_weights,
         const std::int32_t* tile_rows, float* target, int target_stride)
      : weights(tile_weights),
        rows(tile_rows),
        terms(stage.mixed_terms()),
        table(stage_table),
        stride(stage.stride()),
        out(target),
        out_stride(target_stride),
        outgrows_cache(stage.rows * stride * sizeof(T) > kCachedTableBytes) {}

  const T* weights;
  const std::int32_t* rows;
  int terms;
  const T* table;
  std::ptrdiff_t stride;
  float* out;
  std::ptrdiff_t out_stride;
  bool outgrows_cache;
};

// A float for each lane of `Doubles`.
using Narrowed = float __attribute__((vector_size(sizeof(Doubles) / 2)));

RESPECTRA_INLINE void store_floats(float* to, Floats values) { store(to, values); }
RESPECTRA_INLINE void store_floats(float* to, Doubles values) {
  store(to, convert<Narrowed>(values));
}

// `Count` pixels from `pixel`, and `Vectors` vectors from `band`. `Terms` is 0 if not a constant.
template <bool Sparse, int Terms, int Count, int Vectors, class T>
RESPECTRA_INLINE void mix_block(const Mixing<T>& m, int pixel, int band) {
  static_assert(!Sparse || Count == 1, "sparse pixels share no rows");
  VectorOf<T> sums[Count][Vectors];
  const auto add_term = [&](int t, auto first) __attribute__((always_inline)) {
    const T* row = m.table + (Sparse ? m.rows[t * kTile + pixel] : t) * m.stride + band;
    const T* weights = m.weights + t * kTile + pixel;
    // The fewer of the row's vectors and the weights stay in registers. The others would spill.
    VectorOf<T> values[Vectors];
    if constexpr (Vectors < Count) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        values[v] = load<VectorOf<T>>(row + v * kWidth<VectorOf<T>>);
    }
#pragma GCC unroll 24
    for (int i = 0; i < Count * Vectors; ++i) {
      const int p = Vectors < Count ? i / Vectors : i % Count;
      const int v = Vectors < Count ? i % Vectors : i / Count;
      if (Vectors >= Count && p == 0) values[v] = load<VectorOf<T>>(row + v * kWidth<VectorOf<T>>);
      if constexpr (first) {
        sums[p][v] = values[v] * weights[p];
      } else {
        sums[p][v] = mul_add(values[v], splat<VectorOf<T>>(weights[p]), sums[p][v]);
      }
    }
  };
  add_term(0, std::true_type{});
  const int terms = Terms ? Terms : m.terms;
#pragma GCC unroll 2
  for (int t = 1; t < terms; ++t) add_term(t, std::false_type{});
#pragma GCC unroll 12
  for (int p = 0; p < Count; ++p) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      store_floats(m.out + (pixel + p) * m.out_stride + band + v * kWidth<VectorOf<T>>, sums[p][v]);
    }
  }
}

// Every band of `Count` pixels: a last block of `Last` vectors at `last_band`, then whole blocks.
template <bool Sparse, int Terms, int Count, int Last, class T>
RESPECTRA_INLINE void mix_pixels(const Mixing<T>& m, int pixel, int last_band) {
  constexpr int kBlock = kBlockVectors * kWidth<VectorOf<T>>;
  mix_block<Sparse, Terms, Count, Last>(m, pixel, last_band);
  for (int band = last_band - kBlock; band >= 0; band -= kBlock) {
    mix_block<Sparse, Terms, Count, kBlockVectors>(m, pixel, band);
  }
}

template <bool Sparse, int Terms, int Last = kBlockVectors, class T>
void mix_tile(const Mixing<T> m, int count, int vectors, Drain& shared_drain) {
  if constexpr (Last > 1) {
    if ((vectors - Last) % kBlockVectors != 0) {
      return mix_tile<Sparse, Terms, Last - 1>(m, count, vectors, shared_drain);
    }
  }
  const int last_band = (vectors - Last) * kWidth<VectorOf<T>>;
  // A local copy stays in registers; the stores below could alias the original.
  Drain drain = shared_drain;
  int pixel = 0;
  for (; pixel + kBlockPixels <= count; pixel += kBlockPixels) {
    drain.pump(kBlockPixels);
    if constexpr (Sparse) {
      for (int p = 0; p < kBlockPixels; ++p)
        mix_pixels<true, Terms, 1, Last>(m, pixel + p, last_band);
    } else {
      mix_pixels<false, Terms, kBlockPixels, Last>(m, pixel, last_band);
    }
  }
  for (; pixel < count; ++pixel) mix_pixels<Sparse, Terms, 1, Last>(m, pixel, last_band);
  shared_drain = drain;
}

// Writes each pixel's outputs `out_stride` floats apart, pumping `drain` on the way.
inline void mix(const Stage& stage, const Tile& tile, float* out, int out_stride, Drain& drain) {
  const Mixing<float> m(stage, stage.table, tile.weights, tile.rows, out, out_stride);
  const int vectors = (stage.outputs + kLanes - 1) / kLanes;
  using Kernel = void (*)(Mixing<float>, int, int, Drain&);
  constexpr Kernel kernels[2][2] = {{mix_tile<false, 0>, mix_tile<false, 3>},
                                    {mix_tile<true, 0>, mix_tile<true, 3>}};
  const Kernel kernel = kernels[stage.sparse][m.terms == 3];
  kernel(m, tile.count, vectors, drain);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
