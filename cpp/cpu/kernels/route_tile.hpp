// Routing a whole tile at once, so that its searches overlap.
#pragma once

#include "cpu/kernels/tile.hpp"
#include "math/stages/route.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

struct Routed {
  const Route& route;
  Match<Floats> found;
};

RESPECTRA_INLINE void encode(const Routed& routed, const Pixels<Floats>& pixels,
                             const Code<Floats>& code) {
  code_match(routed.route, routed.found, pixels, code);
}

// Every group's cell is found before any list is searched.
inline void route_by_colour(const Stage& stage, const Route& route, const Tile& tile) {
  // Constants let the compiler unroll `code_match`.
  const Route colour{{route.directions.count, 3, {}, {}}, false, false, 3};
  const int groups = tile.groups();
  Floats keys[kGroups][3];
  LocatedKey<Floats> located[kGroups];
  for (int group = 0; group < groups; ++group) {
    for (int c = 0; c < 3; ++c) keys[group][c] = tile.pixels(group).channels[c];
    located[group] = {route.directions.grid, {keys[group], 1}};
  }
  for (int group = 0; group < groups; ++group) {
    const Routed routed{colour, match(located[group], located[group].unit)};
    encode_stage(stage, routed, tile.pixels(group), tile.code(group));
  }
}

// A key's direction does not depend on its scale, so the stage's brightness range can come after.
inline void route_by_tree(const Stage& stage, const Route& route, const Tile& tile) {
  Floats peaks[kGroups] = {};
  Ints labels[kGroups];
  for (int group = 0; group < tile.groups(); ++group) {
    const Column<Floats> key = load_key(route, tile.pixels(group), tile.code(group));
    peaks[group] = sketch_key(route.directions, key);
  }
  const Column<Floats> keys = tile.code(0).weights.from(route.terms);
  search_sketched<kGroups>(route.directions.tree, keys, peaks, labels);
  for (int group = 0; group < tile.groups(); ++group) {
    const Routed routed{route, {labels[group], peaks[group]}};
    encode_stage(stage, routed, tile.pixels(group), tile.code(group));
  }
}

inline void encode_tile(const Stage& stage, const Route& route, const Tile& tile) {
  if (route.directions.dimensions != 3) return route_by_tree(stage, route, tile);
  if (!route.follows && route.terms == 3) return route_by_colour(stage, route, tile);
  encode_tile<Route>(stage, route, tile);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
