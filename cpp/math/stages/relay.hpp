// The weights are the values that the stage is handed. The twin of runtime/stages/relay.py.
#pragma once

#include "math/stage.hpp"
#include "program/reader.hpp"

namespace respectra {

struct Relay {
  static constexpr const char* kName = "relay";

  int values;

  static Relay read(const Reader& reader, Stage& stage) {
    reader.check(stage.previous == stage.rows, "table", "does not have a row for each value");
    stage.slots = stage.terms = stage.rows;
    stage.work = 8 * stage.rows;
    return {stage.rows};
  }
};

inline namespace RESPECTRA_ISA {

template <class V>
RESPECTRA_INLINE void encode(const Relay& relay, const Pixels<V>& pixels, const Code<V>& code) {
  pixels.copy_previous(relay.values, code.weights);
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
