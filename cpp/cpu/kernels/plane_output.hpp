// Streaming whole tiles of float32 to a channels-first image, where each band is its own plane.
#pragma once

#include <algorithm>
#include <vector>

#include "cpu/kernels/drain.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

class PlaneWriter {
 public:
  PlaneWriter(int bands, std::int64_t plane_stride) : bands_(bands), plane_stride_(plane_stride) {}

  // `spectra` is a whole tile with three floats of slack; `to` is in the first plane.
  void write(const float* spectra, std::byte* to, bool streaming) {
    if (rows_.empty()) rows_.resize(bands_ + 3);
    const bool continues = to == end_;
    if (!continues) finish();
    for (int band = 0; band < bands_; band += 4) transpose_four(spectra, band);
    for (int band = 0; band < bands_; ++band) {
      std::byte* target = to + band * plane_stride_;
      const int carried = past_line(target);
      const std::byte* from = reinterpret_cast<std::byte*>(rows_[band].tile);
      int at = -carried;
      if (!continues && carried) {
        at += kLine;
        std::copy_n(from, at, target);
      }
      for (; at + kLine <= kTileBytes; at += kLine) {
        streaming ? copy_line<true>(target + at, from + at)
                  : copy_line<false>(target + at, from + at);
      }
      std::memcpy(rows_[band].before, from + kTileBytes - kLine, kLine);
    }
    end_ = to + kTileBytes;
  }

  // Writes the part of a line that each plane still holds back.
  void finish() {
    for (int band = 0; end_ && band < bands_; ++band) {
      std::byte* target = end_ + band * plane_stride_;
      const int carried = past_line(target);
      std::copy_n(rows_[band].before + kLine - carried, carried, target - carried);
    }
    end_ = nullptr;
  }

 private:
  static constexpr int kTileBytes = kTile * sizeof(float);

  // One band of a tile, after the end of the tile before, so that lines can go out whole.
  struct alignas(kLine) Row {
    std::byte before[kLine];
    float tile[kTile];
  };

  static int past_line(const std::byte* address) {
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % kLine);
  }

  void transpose_four(const float* spectra, int band) {
    const std::ptrdiff_t bands = bands_;
    Row* rows = &rows_[band];
    spectra += band;
#ifdef __AVX2__
    for (int p = 0; p < kTile; p += 8, spectra += 8 * bands) {
      const auto pair = [=](int k) {
        return _mm256_loadu2_m128(spectra + (k + 4) * bands, spectra + k * bands);
      };
      const __m256 a = pair(0), b = pair(1), c = pair(2), d = pair(3);
      const __m256 ab_low = _mm256_unpacklo_ps(a, b), ab_high = _mm256_unpackhi_ps(a, b);
      const __m256 cd_low = _mm256_unpacklo_ps(c, d), cd_high = _mm256_unpackhi_ps(c, d);
      store(rows[0].tile + p, _mm256_shuffle_ps(ab_low, cd_low, 0x44));
      store(rows[1].tile + p, _mm256_shuffle_ps(ab_low, cd_low, 0xee));
      store(rows[2].tile + p, _mm256_shuffle_ps(ab_high, cd_high, 0x44));
      store(rows[3].tile + p, _mm256_shuffle_ps(ab_high, cd_high, 0xee));
    }
#else
    for (int p = 0; p < kTile; ++p, spectra += bands) {
      for (int k = 0; k < 4; ++k) rows[k].tile[p] = spectra[k];
    }
#endif
  }

  int bands_;
  std::int64_t plane_stride_;
  std::vector<Row> rows_;
  // Where the last tile ended in the first plane.
  std::byte* end_ = nullptr;
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
