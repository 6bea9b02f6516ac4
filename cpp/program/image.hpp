// A view of pixels or spectra that belong to someone else.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "math/lanes.hpp"

namespace respectra {

enum class Element { uint8, uint16, float16, float32, float64 };

RESPECTRA_INLINE constexpr int size_of(Element element) {
  return element == Element::uint8     ? 1
         : element == Element::float32 ? 4
         : element == Element::float64 ? 8
                                       : 2;
}

// The element that NumPy names by this character, if there is one.
inline std::optional<Element> element_named(char code) {
  const std::size_t index = std::string_view("BHefd").find(code);
  return index == std::string_view::npos ? std::nullopt : std::optional(Element(index));
}

// Pixels are numbered in C order over the axes. Strides are in bytes, and may be negative or leave
// values unaligned.
struct Image {
  // Each axis kept has at least two pixels, so no image that fits in memory has more.
  static constexpr int kMostAxes = 48;
  struct Axis {
    std::int64_t length, stride;
  };

  Image(void* first, Element type, std::int64_t stride)
      : data(static_cast<std::byte*>(first)), element(type), channel_stride(stride) {
    axes[0] = {1, 0};
  }

  // Adds an axis inside those already added, merging the two where they are evenly spaced.
  void add_axis(std::int64_t length, std::int64_t stride) {
    Axis& inner = axes[rank - 1];
    pixels *= length;
    if (length == 1 || pixels == 0) return;
    if (inner.length == 1 || inner.stride == length * stride) {
      inner = {inner.length * length, stride};
    } else if (rank < kMostAxes) {
      axes[rank++] = {length, stride};
    }
  }

  RESPECTRA_INLINE std::int64_t pixel_stride() const { return axes[rank - 1].stride; }

  // Where a pixel is, and how many follow it, itself included, at `pixel_stride()`.
  struct Run {
    std::byte* start;
    std::int64_t length;
  };
  RESPECTRA_INLINE Run run_at(std::int64_t pixel) const {
    if (rank == 1) return {data + pixel * axes[0].stride, axes[0].length - pixel};
    Run run{data, axes[rank - 1].length - pixel % axes[rank - 1].length};
    for (int axis = rank - 1; axis > 0; --axis) {
      run.start += pixel % axes[axis].length * axes[axis].stride;
      pixel /= axes[axis].length;
    }
    run.start += pixel * axes[0].stride;
    return run;
  }

  std::byte* data;
  Element element;
  // Whether values are stored in the other byte order. Only input may be.
  bool swapped = false;
  // Whether this is a piece of an output too large to be worth leaving in the cache.
  bool part_of_more = false;
  std::int64_t channel_stride;
  std::int64_t pixels = 1;
  int rank = 1;
  Axis axes[kMostAxes];
};

// One call to a back end.
struct Job {
  Image pixels;
  // float16, float32 or float64, with as many pixels.
  Image spectra;
  // Whether the pixels are sRGB-encoded. Integers are scaled by their maximum either way.
  bool srgb = false;
  float level = 1;
  // (pixels, program.context()) values in C order.
  const float* context = nullptr;
};

}  // namespace respectra
