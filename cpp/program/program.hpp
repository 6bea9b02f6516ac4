// A fitted model as the back ends see it: checked stages that point into one block of bytes.
#pragma once

#include <variant>
#include <vector>

#include "math/stages/lattice.hpp"
#include "math/stages/linear.hpp"
#include "math/stages/projection.hpp"
#include "math/stages/relay.hpp"
#include "program/reader.hpp"

#if __has_include("math/stages/route.hpp")
#include "math/stages/route.hpp"
#define KIND_1 , Route
#else
#define KIND_1
#endif
#if __has_include("math/stages/pursuit.hpp")
#include "math/stages/pursuit.hpp"
#define KIND_2 , Pursuit
#else
#define KIND_2
#endif
#if __has_include("math/stages/network.hpp")
#include "math/stages/network.hpp"
#define KIND_3 , Network
#else
#define KIND_3
#endif
#if __has_include("math/stages/correction.hpp")
#include "math/stages/correction.hpp"
#define KIND_4 , Correction
#else
#define KIND_4
#endif
#if __has_include("math/stages/local_code.hpp")
#include "math/stages/local_code.hpp"
#define KIND_5 , LocalCode
#else
#define KIND_5
#endif
#if __has_include("math/stages/posterior.hpp")
#include "math/stages/posterior.hpp"
#define KIND_6 , Posterior
#else
#define KIND_6
#endif

namespace respectra {

using Kind =
    std::variant<Linear, Projection, Lattice, Relay KIND_1 KIND_2 KIND_3 KIND_4 KIND_5 KIND_6>;

struct Step {
  Stage stage;
  Kind kind;
};

struct Program {
  // The reader's block must outlive the program.
  explicit Program(const Reader& reader);

  int bands() const { return steps.back().stage.outputs; }
  // Values per pixel that the caller supplies to the first stage.
  int context() const { return steps.front().stage.previous; }

  int channels;
  std::vector<Step> steps;
  // Multiply-adds per pixel, roughly.
  std::int64_t work = 0;
};

}  // namespace respectra
