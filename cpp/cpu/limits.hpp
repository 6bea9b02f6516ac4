// Loops that do nothing but store, load or multiply: the machine's limits, for benchmarks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/dispatch.hpp"

namespace respectra {

// Streaming stores of ones, over the whole cache lines in the range.
template <Isa>
void fill_lines(std::byte* begin, std::byte* end);
template <Isa>
void read_lines(const std::byte* begin, const std::byte* end);
template <Isa>
void spend_multiply_adds(std::int64_t count);

}  // namespace respectra
