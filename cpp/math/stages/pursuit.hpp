// Orthogonal matching pursuit (Pati, Rezaiifar and Krishnaprasad, 1993), by modified Gram-Schmidt.
// The twin of runtime/stages/pursuit.py.
#pragma once

#include "math/correlation_tree.hpp"
#include "math/directions.hpp"

namespace respectra {

struct Pursuit {
  static constexpr const char* kName = "pursuit";
  // Pursuit ends when the residual is this much of the signal, or when this little of the next
  // atom is new. Past either, float32 would be fitting its own rounding.
  static constexpr float kLeastResidual = 1e-6f, kLeastNovelty = 1e-4f;

  // Each atom, then its negative: the nearest to a residual has the largest |correlation|.
  Directions directions;
  // The search after the first step, in more dimensions than a sketch has.
  CorrelationTree correlations;
  // (atoms, dimensions), of unit length.
  const float* atoms;
  int sparsity;

  static Pursuit read(const Reader& reader, int dimensions) {
    const auto directions = Directions::read(reader, dimensions);
    reader.check(directions.count % 2 == 0, "directions", "does not hold both signs of each atom");
    const int count = directions.count / 2;
    Pursuit pursuit{directions,
                    {},
                    reader.array<float>("atoms", std::int64_t{dimensions} * count),
                    reader.integer("sparsity", 1, 64)};
    if (pursuit.correlates()) {
      pursuit.correlations =
          CorrelationTree::read(reader.within("correlations."), count, dimensions);
    }
    return pursuit;
  }

  static Pursuit read(const Reader& reader, Stage& stage) {
    const Pursuit pursuit = read(reader, stage.channels);
    reader.check(2 * stage.rows == pursuit.directions.count, "table", "does not match the atoms");
    stage.terms = pursuit.sparsity;
    stage.slots = pursuit.slots();
    stage.sparse = true;
    stage.work = 2 * pursuit.sparsity * pursuit.directions.work();
    return pursuit;
  }

  RESPECTRA_INLINE bool correlates() const {
    return directions.dimensions > DirectionTree::kSketch;
  }

  // The weights, the residual, an orthonormal basis, its triangular factor, and the search's key.
  int slots() const {
    const int dimensions = directions.dimensions;
    const int key = correlates() ? 3 * correlations.tree.width : directions.slots();
    return sparsity + dimensions + sparsity * (dimensions + sparsity) + key;
  }
};

inline namespace RESPECTRA_ISA {

template <class V>
RESPECTRA_INLINE V inner_product(Column<V> a, Column<V> b, int dimensions) {
  V sum = a[0] * b[0];
  for (int d = 1; d < dimensions; ++d) sum = mul_add(a[d], b[d], sum);
  return sum;
}

// Takes the part along `unit` out of `vector`, and gives its size.
template <class V>
RESPECTRA_INLINE V remove_part(Column<V> vector, Column<V> unit, int dimensions) {
  const V part = inner_product(vector, unit, dimensions);
  for (int d = 0; d < dimensions; ++d) vector[d] = mul_add(-part, unit[d], vector[d]);
  return part;
}

// Steps after a pursuit has ended have weight zero.
template <class V>
RESPECTRA_INLINE void pursue(const Pursuit& pursuit, Column<V> signal, const Code<V>& code) {
  const int dimensions = pursuit.directions.dimensions, steps = pursuit.sparsity;
  const Column<V> weights = code.weights, residual = weights.from(steps);
  const Column<V> basis = residual.from(dimensions), triangle = basis.from(steps * dimensions);
  const Column<V> key = triangle.from(steps * steps);

  const V scale = clamp(peak_of(signal, dimensions), kTiny, 0x1p125f), inverse_scale = 1 / scale;
  for (int d = 0; d < dimensions; ++d) residual[d] = signal[d] * inverse_scale;

  // One while a lane's pursuit goes on, then zero.
  V going = splat<V>(1);
  for (int t = 0; t < steps; ++t) {
    going = peak_of(residual, dimensions) > Pursuit::kLeastResidual ? going : V{};
    for (int d = 0; d < dimensions; ++d) key[d] = residual[d] * going;
    const IndexOf<V> atom = t > 0 && pursuit.correlates()
                                ? most_correlated(pursuit.correlations, key, dimensions, going)
                                : match(pursuit.directions, key).label >> 1;
    const Column<V> unit = basis.from(t * dimensions), column = triangle.from(t * steps);
    for (int d = 0; d < dimensions; ++d) unit[d] = gather<V>(pursuit.atoms + d, atom * dimensions);
    for (int s = 0; s < t; ++s)
      column[s] = remove_part(unit, basis.from(s * dimensions), dimensions);
    const V novelty = sqrt(inner_product(unit, unit, dimensions));
    going = novelty > Pursuit::kLeastNovelty ? going : V{};
    const V inverse = going / max(novelty, splat<V>(Pursuit::kLeastNovelty));
    for (int d = 0; d < dimensions; ++d) unit[d] *= inverse;
    column[t] = inverse;
    weights[t] = remove_part(residual, unit, dimensions);
    code.rows[t] = atom;
    if (t + 1 == steps) break;
    // Rounding leaves 1e-7 of the signal along the atoms so far: as much as a small residual has in
    // common with the next atom.
    for (int s = 0; s <= t; ++s) {
      weights[s] += remove_part(residual, basis.from(s * dimensions), dimensions);
    }
  }
  for (int t = steps - 1; t >= 0; --t) {
    const V weight = weights[t] * triangle[t * steps + t];
    for (int s = 0; s < t; ++s) weights[s] = mul_add(-weight, triangle[t * steps + s], weights[s]);
    weights[t] = weight * scale;
  }
}

template <class V>
RESPECTRA_INLINE void encode(const Pursuit& pursuit, const Pixels<V>& pixels, const Code<V>& code) {
  pursue(pursuit, pixels.channels, code);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
