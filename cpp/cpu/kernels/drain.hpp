// Copying finished spectra out a few cache lines at a time.
//
// Main memory takes a tile's output more slowly than a core can send it. Spreading those stores
// through the next tile's arithmetic lets the two overlap.
#pragma once

#include <cstddef>

#include "cpu/kernels/tile.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

// A streaming store skips reading the cache line that it replaces.
template <bool Streaming>
RESPECTRA_INLINE void store_aligned(std::byte* to, Floats value) {
#ifdef RESPECTRA_X86
  if constexpr (Streaming) return RESPECTRA_X86(stream_ps)(reinterpret_cast<float*>(to), value);
#endif
  store(to, value);
}

template <bool Streaming>
RESPECTRA_INLINE void copy_line(std::byte* to, const std::byte* from) {
  for (int offset = 0; offset < kLine; offset += sizeof(Floats)) {
    store_aligned<Streaming>(to + offset, load<Floats>(from + offset));
  }
}

// Makes this thread's streaming stores visible to the others.
inline void finish_streaming() {
#ifdef RESPECTRA_X86
  _mm_sfence();
#endif
}

struct Drain {
  const std::byte* from = nullptr;
  // Aligned to a vector whenever any bytes remain.
  std::byte* to = nullptr;
  std::ptrdiff_t bytes = 0;
  bool streaming = false;
  // What `pump` may send for each pixel mixed.
  int bytes_per_pixel = 0;

  RESPECTRA_INLINE void pump(int pixels) { send(pixels * bytes_per_pixel); }

  RESPECTRA_INLINE void send(std::ptrdiff_t most) {
    const std::ptrdiff_t sent = min(most, bytes) & -kLine;
    if (streaming) {
      for (std::ptrdiff_t at = 0; at < sent; at += kLine) copy_line<true>(to + at, from + at);
    } else {
      for (std::ptrdiff_t at = 0; at < sent; at += kLine) copy_line<false>(to + at, from + at);
    }
    advance(sent);
  }

  RESPECTRA_INLINE void advance(std::ptrdiff_t sent) {
    from += sent;
    to += sent;
    bytes -= sent;
  }
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
