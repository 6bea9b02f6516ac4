// Routing by a three-channel pixel, with every group's cell found before any list is searched.
#pragma once

#include "cpu/kernels/tile.hpp"
#include "math/stages/route.hpp"

namespace respectra {
inline namespace RESPECTRA_ISA {

struct LocatedRoute {
  const Route& route;
  const LocatedKey<Floats>& key;
};

RESPECTRA_INLINE void encode(const LocatedRoute& located, const Pixels<Floats>& pixels,
                             const Code<Floats>& code) {
  encode_route(located.route, located.key, pixels, code);
}

inline void encode_tile(const Stage& stage, const Route& route, const Tile& tile) {
  if (route.follows || route.terms != 3) return encode_tile<Route>(stage, route, tile);
  // Constants let the compiler unroll `encode_route`.
  const Route colour{{route.directions.count, 3, {}, {}}, false, false, 3};
  const int groups = tile.groups();
  Floats keys[kGroups][3];
  LocatedKey<Floats> located[kGroups];
  for (int group = 0; group < groups; ++group) {
    for (int c = 0; c < 3; ++c) keys[group][c] = tile.pixels(group).channels[c];
    located[group] = {route.directions.grid, {keys[group], 1}};
  }
  for (int group = 0; group < groups; ++group) {
    encode_stage(stage, LocatedRoute{colour, located[group]}, tile.pixels(group), tile.code(group));
  }
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
