// The lane types that all arithmetic is written over.
//
// A lane type V is `float` or `double` (one CUDA thread, or scalar host code) or a native vector
// of them (`Floats`, `Doubles`, only in sources compiled per instruction set). Operators and
// `mask ? a : b` work on all of them; join masks with `&` and `|`.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#if defined(RESPECTRA_LANE_BYTES) && defined(__x86_64__)
// GCC 12 warns about the deliberately undefined operands inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(RESPECTRA_LANE_BYTES) && defined(__aarch64__)
#include <arm_neon.h>
#endif

#ifdef __CUDACC__
#define RESPECTRA_INLINE __host__ __device__ __forceinline__
#define RESPECTRA_UNROLL_LANES
#else
#define RESPECTRA_INLINE inline __attribute__((always_inline))
#define RESPECTRA_UNROLL_LANES _Pragma("GCC unroll 16")
#endif

#ifndef RESPECTRA_ISA
#define RESPECTRA_ISA scalar
#endif

// RESPECTRA_X86(name) spells an intrinsic at the native width, where there is one.
#if RESPECTRA_LANE_BYTES == 64 && defined(__AVX512F__)
#define RESPECTRA_X86(name) _mm512_##name
#elif RESPECTRA_LANE_BYTES == 32 && defined(__AVX2__)
#define RESPECTRA_X86(name) _mm256_##name
#elif RESPECTRA_LANE_BYTES == 16 && defined(__SSE2__)
#define RESPECTRA_X86(name) _mm_##name
#endif

namespace respectra {
// Each instruction set gets its own symbols, so that the linker never mixes their code.
inline namespace RESPECTRA_ISA {

template <class V>
struct LaneTraits {
  using Scalar = V;
  using Wide = double;
  using Index = std::conditional_t<sizeof(V) == 8, std::int64_t, std::int32_t>;
};

#ifdef RESPECTRA_LANE_BYTES
using Floats = float __attribute__((vector_size(RESPECTRA_LANE_BYTES)));
using Doubles = double __attribute__((vector_size(RESPECTRA_LANE_BYTES)));
using Ints = std::int32_t __attribute__((vector_size(RESPECTRA_LANE_BYTES)));
using Longs = std::int64_t __attribute__((vector_size(RESPECTRA_LANE_BYTES)));

template <class V>
  requires requires(V v) { v[0]; }
struct LaneTraits<V> {
  using Scalar = std::remove_cvref_t<decltype(std::declval<V>()[0])>;
  using Wide = Doubles;
  using Index = std::conditional_t<sizeof(Scalar) == 8, Longs, Ints>;
};

template <class T>
using VectorOf = std::conditional_t<std::is_same_v<T, float>, Floats, Doubles>;

// Vector registers: what sizes a block of accumulators.
#if RESPECTRA_LANE_BYTES == 64 || defined(__aarch64__)
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif
#endif

template <class V>
using ScalarOf = typename LaneTraits<V>::Scalar;
// Integers with as many lanes as V, each as wide as V's.
template <class V>
using IndexOf = typename LaneTraits<V>::Index;
// float64 in the same kind of lane: a scalar, or a native vector.
template <class V>
using WideOf = typename LaneTraits<V>::Wide;
template <class V>
inline constexpr int kWidth = sizeof(V) / sizeof(ScalarOf<V>);

// One value per channel, term or band, for the pixels in a lane.
template <class V>
struct Column {
  V* data;
  int stride;
  RESPECTRA_INLINE V& operator[](int i) const { return data[i * stride]; }
  // Where several groups of lanes lie side by side.
  RESPECTRA_INLINE V& at(int i, int group) const { return data[i * stride + group]; }
  RESPECTRA_INLINE Column from(int i) const { return {data + i * stride, stride}; }
};

template <class V>
RESPECTRA_INLINE V splat(ScalarOf<V> value) {
  return value - V{};
}

// nvcc turns memcpy into a load for each byte, so a scalar of the pointer's own type avoids it.
template <class V, class T>
RESPECTRA_INLINE V load(const T* source) {
  if constexpr (std::is_same_v<V, T> && std::is_arithmetic_v<V>) {
    return *source;
  } else {
    V value;
    memcpy(&value, static_cast<const void*>(source), sizeof value);
    return value;
  }
}

template <class V>
RESPECTRA_INLINE void store(void* target, V value) {
  memcpy(target, &value, sizeof value);
}

template <class To, class From>
RESPECTRA_INLINE To reinterpret(From value) {
  static_assert(sizeof(To) == sizeof(From));
  return load<To>(&value);
}

// Lane by lane `static_cast`: floats are truncated, and must be in the integer's range.
template <class To, class From>
RESPECTRA_INLINE To convert(From value) {
#ifdef RESPECTRA_LANE_BYTES
  if constexpr (kWidth<From> > 1) {
    return __builtin_convertvector(value, To);
  } else
#endif
    return static_cast<To>(value);
}

// `min` and `max` give their second argument if either is NaN.
template <class V>
RESPECTRA_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
RESPECTRA_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

#ifdef RESPECTRA_X86
RESPECTRA_INLINE Floats min(Floats a, Floats b) { return RESPECTRA_X86(min_ps)(a, b); }
RESPECTRA_INLINE Floats max(Floats a, Floats b) { return RESPECTRA_X86(max_ps)(a, b); }
RESPECTRA_INLINE Floats sqrt(Floats value) { return RESPECTRA_X86(sqrt_ps)(value); }
RESPECTRA_INLINE Doubles sqrt(Doubles value) { return RESPECTRA_X86(sqrt_pd)(value); }
#endif

// NaN gives `low`, which is what keeps table indices in range.
template <class V>
RESPECTRA_INLINE V clamp(V value, ScalarOf<V> low, ScalarOf<V> high) {
  return min(max(value, splat<V>(low)), splat<V>(high));
}

template <class V>
RESPECTRA_INLINE V abs(V value) {
  using Bits = IndexOf<V>;
  return reinterpret<V>(reinterpret<Bits>(value) & ~reinterpret<Bits>(splat<V>(-0.0f)));
}

// a * b + c, with one rounding where the hardware fuses them.
template <class V>
RESPECTRA_INLINE V mul_add(V a, V b, V c) {
#if defined(__CUDA_ARCH__) || defined(__FMA__) || defined(__aarch64__)
  if constexpr (kWidth<V> == 1) {
    return std::fma(a, b, c);
  } else
#endif
    return a * b + c;
}

template <class V>
RESPECTRA_INLINE V sqrt(V value) {
  if constexpr (kWidth<V> == 1) {
    return std::sqrt(value);
  } else {
    for (int i = 0; i < kWidth<V>; ++i) value[i] = std::sqrt(value[i]);
    return value;
  }
}

// Whether a comparison held in any lane.
template <class Mask>
RESPECTRA_INLINE bool any(Mask mask) {
  if constexpr (kWidth<Mask> == 1) {
    return mask;
  } else {
#if defined(RESPECTRA_X86) && RESPECTRA_LANE_BYTES == 64
    return _mm512_test_epi32_mask(reinterpret<__m512i>(mask), reinterpret<__m512i>(mask)) != 0;
#elif defined(RESPECTRA_X86)
    return RESPECTRA_X86(movemask_ps)(reinterpret<Floats>(mask)) != 0;
#else
    ScalarOf<Mask> joined = 0;
    for (int i = 0; i < kWidth<Mask>; ++i) joined |= mask[i];
    return joined != 0;
#endif
  }
}

template <class V, class Function, int... Lanes>
RESPECTRA_INLINE V from_lanes(Function value_of, std::integer_sequence<int, Lanes...>) {
  return V{static_cast<ScalarOf<V>>(value_of(Lanes))...};
}

// `value_of(lane)` in each lane, assembled in registers.
template <class V, class Function>
RESPECTRA_INLINE V from_lanes(Function value_of) {
  return from_lanes<V>(value_of, std::make_integer_sequence<int, kWidth<V>>{});
}

// Swaps the rows and lanes of a square of vectors, by swapping ever smaller off-diagonal blocks.
template <class V, int Step = kWidth<V> / 2>
RESPECTRA_INLINE void transpose(V* square) {
  if constexpr (Step > 0) {
    const auto upper = from_lanes<IndexOf<V>>([](int lane) { return lane & Step ? -1 : 0; });
    RESPECTRA_UNROLL_LANES
    for (int pair = 0; pair < kWidth<V> / 2; ++pair) {
      V &a = square[pair + (pair & -Step)], &b = square[pair + (pair & -Step) + Step];
      const V from_a = from_lanes<V>([&](int lane) { return a[lane ^ Step]; });
      const V from_b = from_lanes<V>([&](int lane) { return b[lane ^ Step]; });
      a = upper ? from_b : a;
      b = upper ? b : from_a;
    }
    transpose<V, Step / 2>(square);
  }
}

// table[index] in each lane. Plain loads: gather instructions are slower on many processors.
template <class V>
RESPECTRA_INLINE V gather(const ScalarOf<V>* table, IndexOf<V> index) {
  if constexpr (kWidth<V> == 1) {
    return table[index];
  } else {
    return from_lanes<V>([&](int lane) { return table[index[lane]]; });
  }
}

template <class V>
RESPECTRA_INLINE ScalarOf<V> sum_lanes(V value) {
  if constexpr (kWidth<V> == 1) {
    return value;
  } else {
    ScalarOf<V> total = value[0];
    for (int i = 1; i < kWidth<V>; ++i) total += value[i];
    return total;
  }
}

#if defined(RESPECTRA_X86) && defined(__FMA__)
RESPECTRA_INLINE Floats mul_add(Floats a, Floats b, Floats c) {
  return RESPECTRA_X86(fmadd_ps)(a, b, c);
}
RESPECTRA_INLINE Doubles mul_add(Doubles a, Doubles b, Doubles c) {
  return RESPECTRA_X86(fmadd_pd)(a, b, c);
}
#elif defined(RESPECTRA_LANE_BYTES) && defined(__aarch64__)
RESPECTRA_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
RESPECTRA_INLINE Doubles mul_add(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
#endif

}  // namespace RESPECTRA_ISA
}  // namespace respectra
