#include "cpu/neighbours.hpp"

#include <algorithm>
#include <cmath>

namespace respectra {
namespace {

// `Channels` and `Halo` are 0 if not constants.
template <int Channels, int Halo, class In, class Out>
void subtract(const In* image, PatchShape shape, Out* out, std::int64_t out_stride) {
  const int channels = Channels ? Channels : shape.channels, halo = Halo ? Halo : shape.halo;
  const std::int64_t pitch = shape.columns * channels;
  // Nothing within half the largest number overflows in a difference.
  int wild = 0;
  for (std::int64_t i = 0; i < shape.rows * pitch; ++i) wild |= !(std::abs(image[i]) < In(1e38));
  for (std::int64_t row = 0; row < shape.rows; ++row) {
    for (std::int64_t column = 0; column < shape.columns; ++column, out += out_stride) {
      const In* __restrict centre = image + row * pitch + column * channels;
      Out* __restrict to = out;
      for (int down = -halo; down <= halo; ++down) {
        const In* line = image + std::clamp<std::int64_t>(row + down, 0, shape.rows - 1) * pitch;
        for (int across = -halo; across <= halo; ++across) {
          if (down == 0 && across == 0) continue;
          const std::int64_t at = std::clamp<std::int64_t>(column + across, 0, shape.columns - 1);
          for (int c = 0; c < channels; ++c) *to++ = Out(line[at * channels + c] - centre[c]);
        }
      }
      for (Out* first = out; wild && first < to; first += channels) {
        if (!std::all_of(first, first + channels, [](Out value) { return std::isfinite(value); })) {
          std::fill_n(first, channels, Out{0});
        }
      }
    }
  }
}

}  // namespace

template <class In, class Out>
void neighbour_differences(const In* image, PatchShape shape, Out* out, std::int64_t out_stride) {
  const bool usual = shape.channels == 3 && shape.halo == 1;
  (usual ? subtract<3, 1, In, Out> : subtract<0, 0, In, Out>)(image, shape, out, out_stride);
}

template void neighbour_differences(const float*, PatchShape, float*, std::int64_t);
template void neighbour_differences(const double*, PatchShape, float*, std::int64_t);
template void neighbour_differences(const double*, PatchShape, double*, std::int64_t);

}  // namespace respectra
