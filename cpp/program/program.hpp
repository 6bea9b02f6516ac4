// A fitted model as the back ends see it: checked stages that point into one block of bytes.
#pragma once

#include <variant>
#include <vector>

#include "math/stages/correction.hpp"
#include "math/stages/lattice.hpp"
#include "math/stages/linear.hpp"
#include "math/stages/local_code.hpp"
#include "math/stages/network.hpp"
#include "math/stages/posterior.hpp"
#include "math/stages/projection.hpp"
#include "math/stages/pursuit.hpp"
#include "math/stages/relay.hpp"
#include "math/stages/route.hpp"
#include "program/reader.hpp"

namespace respectra {

using Kind = std::variant<Linear, Projection, Lattice, Relay, Route, Pursuit, Network, Correction,
                          LocalCode, Posterior>;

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
