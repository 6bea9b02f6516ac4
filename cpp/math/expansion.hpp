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
  // Whether a polynomial's basis only scales each channel.
  bool diagonal = false;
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
    e.diagonal = !rooted;
    const auto basis = reader.view<T>(name);
    for (int i = 0; e.diagonal && i < channels * channels; ++i) {
      e.diagonal = i % (channels + 1) == 0 || basis[i] == 0;
    }
    e.slots = reader.integer("slots", e.terms, kMostSlots);
    e.constant = reader.integer("constant", -1, e.slots - 1);
    e.variables = reader.indices("variables", e.roots * channels, e.slots);
    e.products = reader.indices("products", 3 * e.steps, e.slots);
    return e;
  }
};

inline namespace RESPECTRA_ISA {

template <int Groups, class V>
RESPECTRA_INLINE void expand_radial(const Expansion<ScalarOf<V>> e, Column<V> x, Column<V> out) {
  for (int g = 0; g < Groups; ++g) out.at(0, g) = splat<V>(1);
  const ScalarOf<V>* centre = e.numbers;
  for (int t = 1; t < e.terms; ++t, centre += e.channels + 1) {
    V squares[Groups] = {};
    for (int c = 0; c < e.channels; ++c) {
      for (int g = 0; g < Groups; ++g) {
        const V offset = x.at(c, g) - centre[c];
        squares[g] = mul_add(offset, offset, squares[g]);
      }
    }
    const ScalarOf<V> rate = centre[e.channels];
    for (int g = 0; g < Groups; ++g) out.at(t, g) = squares[g] * rate;
  }
  // A loop of its own is short enough for the processor to overlap several exponentials.
  for (int t = 1; t < e.terms; ++t) {
    for (int g = 0; g < Groups; ++g) out.at(t, g) = exp2(out.at(t, g));
  }
}

template <int Groups, class V>
RESPECTRA_INLINE void take_roots(const Expansion<ScalarOf<V>> e, Column<V> x, Column<V> out) {
  for (int c = 0; c < e.channels; ++c) {
    V logarithms[Groups];
    for (int g = 0; g < Groups; ++g) {
      const V value = out.at(e.variables[c], g) = x.at(c, g);
      logarithms[g] = value > 0 ? log2(value) : splat<V>(-kInfinity);
    }
    for (int root = 1; root < e.roots; ++root) {
      const int slot = e.variables[root * e.channels + c];
      const ScalarOf<V> power = e.numbers[root];
      if (root % 2 == 0) {
        for (int g = 0; g < Groups; ++g) out.at(slot, g) = exp2(logarithms[g] * power);
        continue;
      }
      // An even degree is the square root of half that degree, which is cheaper and more exact.
      const int half = e.variables[root / 2 * e.channels + c];
      for (int g = 0; g < Groups; ++g) out.at(slot, g) = sqrt(max(out.at(half, g), V{}));
    }
  }
}

template <int Groups, class V>
RESPECTRA_INLINE void change_basis(const Expansion<ScalarOf<V>> e, Column<V> x, Column<V> out) {
  for (int v = 0; v < e.channels; ++v) {
    V sums[Groups] = {};
    for (int c = e.diagonal ? v : 0, end = e.diagonal ? v + 1 : e.channels; c < end; ++c) {
      const V factor = splat<V>(e.numbers[c * e.channels + v]);
      for (int g = 0; g < Groups; ++g) sums[g] = mul_add(x.at(c, g), factor, sums[g]);
    }
    const int slot = e.variables[v];
    for (int g = 0; g < Groups; ++g) out.at(slot, g) = sums[g];
  }
}

// Writes `e.slots` values to `out`, of which the first `e.terms` are the features of `x`. Several
// adjacent groups of lanes can share the work of following the plan; their bits do not change.
template <int Groups = 1, class V>
RESPECTRA_INLINE void expand(const Expansion<ScalarOf<V>> e, Column<V> x, Column<V> out) {
  if (e.family == Family::radial) return expand_radial<Groups>(e, x, out);
  if (e.family == Family::root_polynomial) {
    take_roots<Groups>(e, x, out);
  } else {
    change_basis<Groups>(e, x, out);
  }
  if (e.constant >= 0) {
    for (int g = 0; g < Groups; ++g) out.at(e.constant, g) = splat<V>(1);
  }
  const std::int32_t* step = e.products;
  for (int i = 0; i < e.steps; ++i, step += 3) {
    V *target = &out[step[0]], *left = &out[step[1]], *right = &out[step[2]];
    for (int g = 0; g < Groups; ++g) target[g] = left[g] * right[g];
  }
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
