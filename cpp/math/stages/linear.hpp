// A projection of the channels themselves, by a matrix whose terms cannot cancel much.
#pragma once

#include "math/stage.hpp"
#include "program/reader.hpp"

namespace respectra {

struct Linear {
  static constexpr const char* kName = "linear";

  int channels;

  static Linear read(const Reader&, Stage& stage) {
    stage.slots = stage.terms = stage.channels;
    return {stage.channels};
  }
};

inline namespace RESPECTRA_ISA {

template <class V>
RESPECTRA_INLINE void encode(const Linear& linear, const Pixels<V>& pixels, const Code<V>& code) {
  for (int c = 0; c < linear.channels; ++c) code.weights[c] = pixels.channels[c];
}

}  // namespace RESPECTRA_ISA
}  // namespace respectra
