// Writing tiles to an image of any float type and strides.
#pragma once

#include <algorithm>

#include "cpu/kernels/plane_output.hpp"
#include "math/encodings.hpp"
#include "program/image.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

class TileWriter {
 public:
  static std::size_t scratch_bytes(int bands) { return 3 * buffer_bytes(bands); }

  // `scratch` is aligned to a cache line. An output of up to `cached_bytes` is left in the cache,
  // for whoever reads it next.
  TileWriter(const Image& image, int bands, std::byte* scratch, std::int64_t cached_bytes)
      : image_(image),
        bands_(bands),
        size_(size_of(image.element)),
        pixel_bytes_(bands * size_),
        packed_((bands == 1 || image.channel_stride == size_) &&
                image.pixel_stride() == pixel_bytes_),
        filling_(scratch + kLine),
        draining_(filling_ + buffer_bytes(bands)),
        unconverted_(draining_ + buffer_bytes(bands)),
        planes_(bands, image.channel_stride) {
    drain.streaming = image.part_of_more || image.pixels * pixel_bytes_ > cached_bytes;
    drain.bytes_per_pixel = (pixel_bytes_ + kLine - 1) / kLine * kLine;
  }

  // Where the next tile's float32 spectra go, `bands` apart.
  float* spectra() const { return reinterpret_cast<float*>(size_ == 4 ? filling_ : unconverted_); }

  void write(std::int64_t first, int count) {
    if (size_ != 4) convert_spectra(count * bands_);
    for (int p = 0; p < count;) {
      const Image::Run run = image_.run_at(first + p);
      const int length = static_cast<int>(std::min<std::int64_t>(run.length, count - p));
      std::byte* from = filling_ + p * pixel_bytes_;
      if (packed_) {
        start_draining(from, run.start, length * pixel_bytes_);
      } else if (size_ == 4 && image_.pixel_stride() == 4 && length == kTile) {
        planes_.write(spectra(), run.start, drain.streaming);
      } else if (size_ == 4) {
        scatter<std::uint32_t>(from, run.start, length);
      } else if (size_ == 2) {
        scatter<std::uint16_t>(from, run.start, length);
      } else {
        scatter<std::uint64_t>(from, run.start, length);
      }
      p += length;
    }
    std::swap(filling_, draining_);
  }

  // Whether a tile of float32 can go straight where the last one ended. If so, less than a vector
  // is left in `drain`.
  bool make_way(std::int64_t first, int count) {
    const Image::Run run = image_.run_at(first);
    if (!packed_ || size_ != 4 || run.length < count || drain.to + drain.bytes != run.start ||
        reinterpret_cast<std::uintptr_t>(drain.to) % sizeof(Floats) != 0 || drain.bytes % 4 != 0) {
      return false;
    }
    if (drain.bytes < static_cast<int>(sizeof(Floats))) return true;
    drain.send(drain.bytes);
    const std::ptrdiff_t whole = drain.bytes - drain.bytes % sizeof(Floats);
    std::copy_n(drain.from, whole, drain.to);
    drain.advance(whole);
    return true;
  }

  // Room for a vector that `drain` may point to until the next tile is written.
  std::byte* spare() const { return draining_; }

  void finish() {
    planes_.finish();
    drain.send(drain.bytes);
    std::copy_n(drain.from, drain.bytes, drain.to);
    if (drain.streaming) finish_streaming();
  }

  // The last tile written, on its way out.
  Drain drain;

 private:
  // A tile of float64, with a line before it for carried bytes and slack after it for whole
  // vectors.
  static std::size_t buffer_bytes(int bands) { return kTile * bands * sizeof(double) + 3 * kLine; }

  void start_draining(std::byte* from, std::byte* to, std::ptrdiff_t bytes) {
    drain.send(drain.bytes);
    std::ptrdiff_t skipped;
    if (drain.bytes > 0 && drain.to + drain.bytes == to) {
      // The last tile ended within a line. Carry that part over, so that the line goes out whole.
      std::memmove(from - kLine, drain.from + drain.bytes - kLine, kLine);
      skipped = -drain.bytes;
    } else {
      std::copy_n(drain.from, drain.bytes, drain.to);
      skipped = min<std::ptrdiff_t>(bytes, -reinterpret_cast<std::uintptr_t>(to) % kLine);
      std::copy_n(from, skipped, to);
    }
    drain.from = from + skipped;
    drain.to = to + skipped;
    drain.bytes = bytes - skipped;
  }

  void convert_spectra(int values) const {
    const float* __restrict from = spectra();
    if (size_ == 8) {
      std::copy_n(from, values, reinterpret_cast<double*>(filling_));
      return;
    }
    std::uint16_t* __restrict to = reinterpret_cast<std::uint16_t*>(filling_);
#ifdef __F16C__
    for (int i = 0; i < values; i += 8) {
      store(to + i, _mm256_cvtps_ph(load<__m256>(from + i), _MM_FROUND_TO_NEAREST_INT));
    }
#else
    for (int i = 0; i < values; ++i) to[i] = float_to_half(from[i]);
#endif
  }

  template <class T>
  void scatter(const std::byte* from, std::byte* to, int count) const {
    const std::int64_t pixel_stride = image_.pixel_stride(), band_stride = image_.channel_stride;
    const int pixel_bytes = pixel_bytes_;
    for (int band = 0; band < bands_; ++band, from += sizeof(T), to += band_stride) {
      __builtin_prefetch(to + 2 * kTile * pixel_stride, 1);
      __builtin_prefetch(to + 2 * kTile * pixel_stride + kLine, 1);
      for (int p = 0; p < count; ++p) store(to + p * pixel_stride, load<T>(from + p * pixel_bytes));
    }
  }

  const Image& image_;
  int bands_, size_, pixel_bytes_;
  bool packed_;
  std::byte *filling_, *draining_, *unconverted_;
  PlaneWriter planes_;
};

}  // namespace RESPECTRA_ISA
}  // namespace respectra
