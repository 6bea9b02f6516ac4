// An affine code over the nearest atoms. The twin of runtime/stages/local_code.py.
#pragma once

#include "math/stages/correction.hpp"

namespace respectra {

struct LocalCode {
  static constexpr const char* kName = "local_code";
  static constexpr int kMostAtoms = 4096, kMostNeighbours = 64;

  // (count, dimensions).
  const float* atoms;
  int count, dimensions, neighbours;
  // The low bits of a squared distance that carry its atom's number through the sort.
  int label_mask;
  float ridge;

  static LocalCode read(const Reader& reader, Stage& stage) {
    const int count = stage.rows, size = stage.previous;
    reader.check(count <= kMostAtoms && size >= 1 && size <= kMostChannels, "atoms",
                 "has an unsupported shape");
    const int neighbours = reader.integer("neighbours", 1, min(count - 1, +kMostNeighbours));
    int label_mask = 1;
    while (label_mask < count - 1) label_mask = 2 * label_mask + 1;
    stage.terms = neighbours;
    // The ranking, offsets to its atoms, the key, their mean, and a covariance.
    stage.slots = (neighbours + 1) * (size + 1) + 2 * size + size * (size + 1) / 2;
    stage.sparse = true;
    stage.work = 2 * count * (size + neighbours);
    return {reader.array<float>("atoms", count * size),
            count,
            size,
            neighbours,
            label_mask,
            reader.real("ridge")};
  }
};

inline namespace RESPECTRA_ISA {
namespace local_codes {

// Normal numbers, which flushing leaves alone, and whose products stay finite.
inline constexpr float kNearest = 1e-18f, kFarthest = 1e18f;

// Leaves the `neighbours + 1` least squared distances in `ranking`, each with its label.
// `Size` is the number of dimensions, or 0 if that is not a constant.
template <int Size, class V>
RESPECTRA_INLINE void rank_atoms(const LocalCode c, Column<V> key, Column<V> ranking) {
  using Bits = IndexOf<V>;
  const int size = Size ? Size : c.dimensions;
  const auto labelled = [&](V square, int atom) {
    return reinterpret<V>((reinterpret<Bits>(square) & ~c.label_mask) | atom);
  };
  V worst = labelled(splat<V>(2 * kFarthest), 0);
  for (int j = 0; j <= c.neighbours; ++j) ranking[j] = worst;
  for (int atom = 0; atom < c.count; ++atom) {
    V square = splat<V>(kNearest);
    for (int d = 0; d < size; ++d) {
      const V gap = key[d] - c.atoms[atom * size + d];
      square = mul_add(gap, gap, square);
    }
    if (!any(square < 1.001f * worst)) continue;
    V moving = labelled(min(square, splat<V>(kFarthest)), atom);
    for (int j = 0; j < c.neighbours; ++j) {
      const V held = ranking[j];
      ranking[j] = min(held, moving);
      moving = max(held, moving);
    }
    ranking[c.neighbours] = worst = min(worst, moving);
  }
}

template <int Size, class V>
RESPECTRA_INLINE void code_locally(const LocalCode c, const Pixels<V>& pixels,
                                   const Code<V>& code) {
  const int size = Size ? Size : c.dimensions, k = c.neighbours;
  const Column<V> weights = code.weights, offsets = weights.from(k + 1);
  const Column<V> key = offsets.from((k + 1) * size), mean = key.from(size);
  const Column<V> covariance = mean.from(size);
  pixels.copy_previous(size, key);
  rank_atoms<Size>(c, key, weights);

  V reach{};
  for (int j = 0; j <= k; ++j) {
    const IndexOf<V> atom = reinterpret<IndexOf<V>>(weights[j]) & c.label_mask;
    if (j < k) code.rows[j] = atom;
    V square = splat<V>(kNearest);
    for (int d = 0; d < size; ++d) {
      const V gap = offsets[j * size + d] = gather<V>(c.atoms + d, atom * size) - key[d];
      square = mul_add(gap, gap, square);
    }
    weights[j] = square;
    reach = max(square, reach);
  }

  const V inverse_reach = 1 / reach;
  V total{};
  for (int j = 0; j < k; ++j) {
    const V margin = (reach - weights[j]) * inverse_reach;
    total += weights[j] = mul_add(margin, margin, splat<V>(1e-12f));
  }
  const V share = 1 / total;
  for (int j = 0; j < k; ++j) weights[j] *= share;
  for (int d = 0, entry = 0; d < size; ++d) {
    V sum{};
    for (int j = 0; j < k; ++j) sum = mul_add(weights[j], offsets[j * size + d], sum);
    for (int j = 0; j < k; ++j) offsets[j * size + d] -= sum;
    mean[d] = sum;
    for (int e = 0; e <= d; ++e) {
      V moment = e == d ? reach * c.ridge : V{};
      for (int j = 0; j < k; ++j) {
        moment = mul_add(weights[j] * offsets[j * size + d], offsets[j * size + e], moment);
      }
      covariance[entry++] = moment;
    }
  }
  metamers::solve(covariance, mean, size);
  for (int j = 0; j < k; ++j) {
    V tilt = splat<V>(1);
    for (int d = 0; d < size; ++d) tilt = mul_add(-offsets[j * size + d], mean[d], tilt);
    weights[j] *= tilt;
  }
}

}  // namespace local_codes

template <class V>
RESPECTRA_INLINE void encode(const LocalCode& c, const Pixels<V>& pixels, const Code<V>& code) {
  if (c.dimensions == 3) return local_codes::code_locally<3>(c, pixels, code);
  local_codes::code_locally<0>(c, pixels, code);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
