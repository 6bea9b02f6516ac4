// Polynomial, root-polynomial and radial features. The twin of runtime/features.py.
#pragma once

#include "math/elementary.hpp"
#include "math/stage.hpp"
#include "program/reader.hpp"

namespace respectra {

enum class Family { polynomial, root_polynomial, radial };

template <class T>
struct Expansion {
  Family family;
  int channels, terms;
  // Values that `expand` writes: the terms, then variables and partial products.
  int slots;
  // Polynomial: the (channels, channels) basis. Root-polynomial: 1 / degree for each of `roots`
  // degrees. Radial: each centre, then the base-2 exponent per unit of squared distance.
  const T* numbers;
  int roots = 1;
  // The slot of the constant term, or -1.
  int constant = -1;
  // The slot of each (root, channel), then `steps` triples of slots: target = left * right.
  const std::int32_t* variables = nullptr;
  const std::int32_t* products = nullptr;
  int steps = 0;

  static Expansion read(const Reader& reader, int channels) {
    constexpr int kMostTerms = 2000, kMostSlots = 1 << 16, kMostRoots = 32;
    const char* name = sizeof(T) == 4 ? "numbers" : "exact_numbers";
    Expansion e;
    e.family = Family{reader.integer("family", 0, 2)};
    e.channels = channels;
    e.slots = e.terms = reader.integer("terms", 1, kMostTerms);
    if (e.family == Family::radial) {
      e.numbers = reader.array<T>(name, (e.terms - 1) * (channels + 1));
      return e;
    }
    const bool rooted = e.family == Family::root_polynomial;
    const auto roots = rooted ? reader.view<T>(name).size() : 1;
    const auto steps = reader.view<std::int32_t>("products").size() / 3;
    reader.check(roots >= 1 && roots <= kMostRoots && steps <= kMostSlots, name, "is too long");
    e.roots = static_cast<int>(roots);
    e.steps = static_cast<int>(steps);
    e.numbers = reader.array<T>(name, rooted ? e.roots : channels * channels);
    e.slots = reader.integer("slots", e.terms, kMostSlots);
    e.constant = reader.integer("constant", -1, e.slots - 1);
    e.variables = reader.indices("variables", e.roots * channels, e.slots);
    e.products = reader.indices("products", 3 * e.steps, e.slots);
    return e;
  }
};

inline namespace RESPECTRA_ISA {

template <class V>
RESPECTRA_INLINE void expand_radial(const Expansion<ScalarOf<V>> e, Column<V> x, Column<V> out) {
  out[0] = splat<V>(1);
  const ScalarOf<V>* centre = e.numbers;
  for (int t = 1; t < e.terms; ++t, centre += e.channels + 1) {
    V square = (x[0] - centre[0]) * (x[0] - centre[0]);
    for (int c = 1; c < e.channels; ++c)
      square = mul_add(x[c] - centre[c], x[c] - centre[c], square);
    out[t] = square * centre[e.channels];
  }
  // A loop of its own is short enough for the processor to overlap several exponentials.
  for (int t = 1; t < e.terms; ++t) out[t] = exp2(out[t]);
}

template <class V>
RESPECTRA_INLINE void take_roots(const Expansion<ScalarOf<V>> e, Column<V> x, Column<V> out) {
  for (int c = 0; c < e.channels; ++c) {
    const V logarithm = x[c] > 0 ? log2(x[c]) : splat<V>(-kInfinity);
    out[e.variables[c]] = x[c];
    for (int root = 1; root < e.roots; ++root) {
      out[e.variables[root * e.channels + c]] = exp2(logarithm * e.numbers[root]);
    }
  }
}

template <class V>
RESPECTRA_INLINE void change_basis(const Expansion<ScalarOf<V>> e, Column<V> x, Column<V> out) {
  for (int v = 0; v < e.channels; ++v) {
    V sum = x[0] * e.numbers[v];
    for (int c = 1; c < e.channels; ++c) {
      sum = mul_add(x[c], splat<V>(e.numbers[c * e.channels + v]), sum);
    }
    out[e.variables[v]] = sum;
  }
}

// Writes `e.slots` values to `out`, of which the first `e.terms` are the features of `x`.
template <class V>
RESPECTRA_INLINE void expand(const Expansion<ScalarOf<V>> e, Column<V> x, Column<V> out) {
  if (e.family == Family::radial) return expand_radial(e, x, out);
  if (e.family == Family::root_polynomial) {
    take_roots(e, x, out);
  } else {
    change_basis(e, x, out);
  }
  if (e.constant >= 0) out[e.constant] = splat<V>(1);
  const std::int32_t* step = e.products;
  for (int i = 0; i < e.steps; ++i, step += 3) out[step[0]] = out[step[1]] * out[step[2]];
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
