// An exported model, as python/respectra/interop/export.py writes it.
#pragma once

#include "program/program.hpp"
#include "respectra/respectra.h"

struct respectra_model {
  explicit respectra_model(respectra::Block bytes);

  respectra::Block block;
  respectra::Reader reader;
  respectra::Program program;
  // Empty if they are not known.
  std::span<const double> wavelengths;
  std::string quantity;
  bool srgb, needs_level;
};
