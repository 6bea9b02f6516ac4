#include "cpu/limits.hpp"

#include <algorithm>

#include "cpu/kernels/drain.hpp"

namespace respectra {
namespace {

// Stops the compiler from dropping the work that made `value`.
void keep(Floats value) { [[maybe_unused]] const volatile float sink = sum_lanes(value); }

}  // namespace

template <>
void fill_lines<kIsa>(std::byte* begin, std::byte* end) {
  float ones[kLine / sizeof(float)];
  std::fill(std::begin(ones), std::end(ones), 1.0f);
  for (begin += -reinterpret_cast<std::uintptr_t>(begin) % kLine; end - begin >= kLine;
       begin += kLine) {
    copy_line<true>(begin, reinterpret_cast<const std::byte*>(ones));
  }
  finish_streaming();
}

template <>
void read_lines<kIsa>(const std::byte* begin, const std::byte* end) {
  Ints seen{};
  for (; end - begin >= kLine; begin += kLine) {
    for (int offset = 0; offset < kLine; offset += sizeof(Ints)) seen |= load<Ints>(begin + offset);
  }
  keep(convert<Floats>(seen));
}

template <>
void spend_multiply_adds<kIsa>(std::int64_t count) {
  constexpr int kChains = 12;
  const volatile float half = 0.5f;
  const Floats factor = splat<Floats>(half);
  Floats chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = factor + static_cast<float>(i);
  for (; count > 0; count -= kChains * kLanes) {
#pragma GCC unroll 12
    for (int i = 0; i < kChains; ++i) chains[i] = mul_add(chains[i], factor, factor);
  }
  for (const Floats chain : chains) keep(chain);
}

}  // namespace respectra
