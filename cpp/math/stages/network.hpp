// A small network on chromaticity. The twin of runtime/stages/network.py.
#pragma once

#include "math/elementary.hpp"
#include "math/stage.hpp"
#include "program/reader.hpp"

namespace respectra {

struct Network {
  static constexpr const char* kName = "network";
  static constexpr int kBlock = 8;

  int channels, layers;
  // Whether the last input is brightness relative to the level, kept within `relative_range`.
  bool relative;
  // Room for any layer's values, in whole blocks.
  int room;
  const float* basis;
  const std::int32_t* units;
  // For each block of each layer's units, (inputs + 1, kBlock) with the biases last.
  const float* matrices;
  const float* relative_range;
  float share_floor, highest_output;

  static Network read(const Reader& reader, Stage& stage) {
    constexpr int kMostLayers = 8, kMostUnits = 4096;
    const auto sizes = reader.view<std::int32_t>("units");
    const int layers = static_cast<int>(sizes.size());
    reader.check(layers > 0 && layers <= kMostLayers && sizes.back() == stage.rows, "units",
                 "do not end in the table's rows");
    const bool relative = reader.integer("relative", 0, 1);
    int inputs = 2 * stage.channels + relative, room = inputs, entries = 0;
    for (const int size : sizes) {
      reader.check(size > 0 && size <= kMostUnits, "units", "are out of range");
      const int whole = (size + kBlock - 1) / kBlock * kBlock;
      entries += (inputs + 1) * whole;
      room = whole > room ? whole : room;
      inputs = size;
    }
    stage.terms = stage.rows;
    stage.slots = 2 * room;
    stage.work = entries + 16 * stage.rows;
    return {stage.channels,
            layers,
            relative,
            room,
            reader.array<float>("basis", stage.channels * stage.channels),
            reader.array<std::int32_t>("units", layers),
            reader.array<float>("matrices", entries),
            reader.array<float>("relative_range", 2),
            reader.real("share_floor"),
            reader.real("highest_output")};
  }
};

inline namespace RESPECTRA_ISA {

// Writes the first layer's inputs, and returns the pixel's brightness.
template <class V>
RESPECTRA_INLINE V network_inputs(const Network& network, const Pixels<V>& pixels, Column<V> out) {
  const int channels = network.channels;
  V brightness{};
  for (int k = 0; k < channels; ++k) {
    V sum{};
    for (int c = 0; c < channels; ++c) {
      sum = mul_add(pixels.channels[c], splat<V>(network.basis[c * channels + k]), sum);
    }
    out[k] = sum;
    brightness += abs(sum);
  }
  for (int k = 0; k < channels; ++k) {
    out[k] = clamp(out[k] / max(brightness, splat<V>(kTiny)), 0, 1);
    out[channels + k] = log2(out[k] + network.share_floor);
  }
  if (network.relative) {
    const float* range = network.relative_range;
    out[2 * channels] = log2(clamp(brightness / pixels.level, range[0], range[1]));
  }
  return brightness;
}

// One layer, no lower than `lowest`. Returns where the next layer's matrices start.
template <class V>
RESPECTRA_INLINE const float* network_layer(const float* matrix, Column<V> in, int inputs,
                                            Column<V> out, int units, float lowest) {
  constexpr int kBlock = Network::kBlock;
  for (int first = 0; first < units; first += kBlock, matrix += kBlock) {
    V sums[kBlock];
    for (int u = 0; u < kBlock; ++u) sums[u] = splat<V>(matrix[inputs * kBlock + u]);
    for (int i = 0; i < inputs; ++i, matrix += kBlock) {
      const V value = in[i];
      for (int u = 0; u < kBlock; ++u) sums[u] = mul_add(value, splat<V>(matrix[u]), sums[u]);
    }
    for (int u = 0; u < kBlock; ++u) out[first + u] = max(sums[u], splat<V>(lowest));
  }
  return matrix;
}

template <class V>
RESPECTRA_INLINE void encode(const Network& network, const Pixels<V>& pixels, const Code<V>& code) {
  // Layers alternate between two halves of the code, so that the last lands on the weights.
  const auto half = [&](int layer) {
    return code.weights.from((network.layers - layer) % 2 * network.room);
  };
  const V brightness = network_inputs(network, pixels, half(0));
  const float* matrix = network.matrices;
  int width = 2 * network.channels + network.relative;
  for (int layer = 0; layer < network.layers; width = network.units[layer++]) {
    const float lowest = layer + 1 < network.layers ? 0 : -kInfinity;
    matrix =
        network_layer(matrix, half(layer), width, half(layer + 1), network.units[layer], lowest);
  }
  for (int t = 0; t < width; ++t) {
    code.weights[t] = brightness * exp2(min(code.weights[t], splat<V>(network.highest_output)));
  }
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
