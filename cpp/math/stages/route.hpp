// Route and map: the pixel weights the rows of its nearest representative. The twin of
// runtime/stages/route.py.
#pragma once

#include "math/directions.hpp"

namespace respectra {

struct Route {
  static constexpr const char* kName = "route";

  Directions directions;
  // Whether the key is the stage before's output, not the pixel.
  bool follows;
  // Whether a representative has one row, of weight 1, not a row for each channel.
  bool constant;
  int terms;

  static Route read(const Reader& reader, Stage& stage) {
    const bool follows = stage.previous > 0, constant = reader.integer("constant", 0, 1);
    const auto directions = Directions::read(reader, follows ? stage.previous : stage.channels);
    stage.terms = constant ? 1 : stage.channels;
    reader.check(stage.rows == directions.count * stage.terms, "table",
                 "does not have a map for each representative");
    stage.slots = stage.terms + directions.slots();
    stage.sparse = true;
    stage.work = directions.work();
    return {directions, follows, constant, stage.terms};
  }
};

inline namespace RESPECTRA_ISA {

template <class V>
RESPECTRA_INLINE Column<V> load_key(const Route& route, const Pixels<V>& pixels,
                                    const Code<V>& code) {
  const Column<V> key = code.weights.from(route.terms);
  if (route.follows) {
    pixels.copy_previous(route.directions.dimensions, key);
  } else {
    for (int d = 0; d < route.directions.dimensions; ++d) key[d] = pixels.channels[d];
  }
  return key;
}

template <class V>
RESPECTRA_INLINE void code_match(const Route& route, const Match<V>& found, const Pixels<V>& pixels,
                                 const Code<V>& code) {
  for (int t = 0, terms = route.terms; t < terms; ++t) {
    const V weight = route.constant ? splat<V>(1) : pixels.channels[t];
    code.weights[t] = found.peak >= 0 ? weight : splat<V>(kNan);
    code.rows[t] = found.label * terms + t;
  }
}

// `search` is anything that `match` takes: the GPU has a search of its own.
template <class V, class Search>
RESPECTRA_INLINE void encode_route(const Route& route, const Search& search,
                                   const Pixels<V>& pixels, const Code<V>& code) {
  code_match(route, match(search, load_key(route, pixels, code)), pixels, code);
}

template <class V>
RESPECTRA_INLINE void encode(const Route& route, const Pixels<V>& pixels, const Code<V>& code) {
  encode_route(route, route.directions, pixels, code);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
