// What every stage has in common: it codes a pixel as weights on the rows of a table.
//
// A kind of stage is a plain struct in math/stages, listed in program/program.hpp, with
//   static constexpr const char* kName;
//   static Kind read(const Reader&, Stage&);   // checks its arrays, and sets the code's shape
//   template <class V> void encode(const Kind&, const Pixels<V>&, const Code<V>&);   // free
// `encode` must give rows within the table whatever it is fed, NaN included, and a lane's result
// must not depend on the other lanes.
#pragma once

#include <limits>

#include "math/lanes.hpp"

namespace respectra {

inline constexpr int kMostChannels = 32;
inline constexpr int kRowAlignment = 16;
inline constexpr float kTiny = std::numeric_limits<float>::min();
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

RESPECTRA_INLINE constexpr int padded(int count) {
  return (count + kRowAlignment - 1) / kRowAlignment * kRowAlignment;
}

struct Stage {
  int channels, outputs, rows;
  // Values read from the stage before.
  int previous;
  // Whether `channels` more rows follow the table's own, weighted by the pixel itself.
  bool skips;
  // Pixels whose L1 norm is outside this range are scaled onto it, and their weights back.
  float dimmest, brightest;
  // Rows of `padded(outputs)` floats, with zeros after the outputs.
  const float* table;

  // The shape of the code, set by the kind's `read`.
  int terms = 0;
  // Weights that `encode` may write: `terms`, then its scratch.
  int slots = 0;
  // Whether `encode` names a row for each weight. If not, weight i is for row i.
  bool sparse = false;
  // The work of `encode` in multiply-adds, roughly: what decides when threads pay.
  int work = 0;

  RESPECTRA_INLINE int stride() const { return padded(outputs); }
  RESPECTRA_INLINE int mixed_terms() const { return terms + (skips ? channels : 0); }
  RESPECTRA_INLINE int mixed_rows() const { return rows + (skips ? channels : 0); }
  RESPECTRA_INLINE bool rescales() const { return dimmest > 0 || brightest < kInfinity; }
  // Room for the code: the kind's slots, the skip's weights, and the rescaled pixel.
  RESPECTRA_INLINE int weight_slots() const { return slots + 2 * channels; }
};

inline namespace RESPECTRA_ISA {

template <class V>
struct Pixels {
  // Finite, linear light.
  Column<V> channels;
  // The stage before's output for the first lane, padded with zeros; the next lane's is
  // `previous_stride` floats on. A stage that depends on its scale multiplies it by `gain`.
  const float* previous;
  int previous_stride;
  // The brightness of the image as a whole.
  float level;
  V gain = splat<V>(1);

  // The first `count` of those values, times `gain`, with lanes as pixels.
  RESPECTRA_INLINE void copy_previous(int count, Column<V> values) const {
    for (int first = 0; first < count; first += kWidth<V>) {
      V square[kWidth<V>];
      RESPECTRA_UNROLL_LANES
      for (int i = 0; i < kWidth<V>; ++i)
        square[i] = load<V>(previous + i * previous_stride + first);
      transpose(square);
      RESPECTRA_UNROLL_LANES
      for (int i = 0; i < kWidth<V>; ++i) {
        if (first + i < count) values[first + i] = gain * square[i];
      }
    }
  }
};

template <class V>
struct Code {
  Column<V> weights;
  Column<IndexOf<V>> rows;
};

// What a pixel is divided by to bring it within the stage's brightness range.
template <class V>
RESPECTRA_INLINE V brightness_scale(const Stage& stage, Column<V> channels) {
  if (!stage.rescales()) return splat<V>(1);
  V norm = abs(channels[0]);
  for (int c = 1; c < stage.channels; ++c) norm += abs(channels[c]);
  const V allowed = clamp(norm, stage.dimmest, stage.brightest);
  return norm == allowed ? splat<V>(1) : norm / allowed;
}

// The pixels divided by `scale`, kept in the last of the code's slots.
template <class V>
RESPECTRA_INLINE Pixels<V> rescaled(const Stage& stage, const Pixels<V>& pixels, V scale,
                                    const Code<V>& code) {
  Pixels<V> seen = pixels;
  seen.gain = scale >= kTiny ? 1 / scale : splat<V>(1);
  seen.channels = code.weights.from(stage.slots + stage.channels);
  for (int c = 0; c < stage.channels; ++c) seen.channels[c] = pixels.channels[c] * seen.gain;
  return seen;
}

// Scales the weights back, and appends the skip's.
template <class V>
RESPECTRA_INLINE void finish_code(const Stage& stage, Column<V> channels, V scale,
                                  const Code<V>& code) {
  if (stage.rescales() && any(scale != 1)) {
    for (int t = 0, terms = stage.terms; t < terms; ++t) code.weights[t] *= scale;
  }
  if (!stage.skips) return;
  for (int c = 0; c < stage.channels; ++c) {
    code.weights[stage.terms + c] = channels[c];
    if (stage.sparse) code.rows[stage.terms + c] = splat<IndexOf<V>>(stage.rows + c);
  }
}

// The kind's own `encode`, with the stage's brightness range and skip around it.
template <class Kind, class V>
RESPECTRA_INLINE void encode_stage(const Stage& stage, const Kind& kind, const Pixels<V>& pixels,
                                   const Code<V>& code) {
  const V scale = brightness_scale(stage, pixels.channels);
  // Dividing by one is exact, so skipping it changes no lane.
  const bool rescales = stage.rescales() && any(scale != 1);
  encode(kind, rescales ? rescaled(stage, pixels, scale, code) : pixels, code);
  finish_code(stage, pixels.channels, scale, code);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
