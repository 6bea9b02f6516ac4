#include "cpu/predict.hpp"

#include <algorithm>
#include <array>

#include "math/encodings.hpp"

namespace respectra {
namespace {

// Work is counted in multiply-adds, of which a core does about 4e10 a second.
constexpr std::int64_t kWorkPerOutput = 8;
constexpr std::int64_t kLeastTaskWork = 3'000'000;
constexpr std::int64_t kMostTaskWork = 100'000'000;
constexpr std::int64_t kTasksPerThread = 8;
// A whole number of tiles under every instruction set.
constexpr std::int64_t kTaskGrain = 96;

template <class Body>
void for_each_range(std::int64_t pixels, std::int64_t work_per_pixel, const Workers& workers,
                    Body body) {
  if (pixels == 0) return;
  const std::int64_t fewest = kLeastTaskWork / work_per_pixel + 1;
  if (pixels < 2 * fewest) return body(0, pixels);
  const std::int64_t share = pixels / (workers.count_for(pixels / fewest) * kTasksPerThread);
  const std::int64_t wanted = std::clamp(share, fewest, kMostTaskWork / work_per_pixel + 1);
  const std::int64_t size = (wanted + kTaskGrain - 1) / kTaskGrain * kTaskGrain;
  parallel_for((pixels + size - 1) / size, workers, [&](std::int64_t task, int) {
    body(task * size, std::min(pixels, (task + 1) * size));
  });
}

template <Element Type, bool Srgb>
const float* table_for() {
  constexpr int kCount = 1 << (8 * size_of(Type));
  static std::array<float, kCount> table;
  [[maybe_unused]] static const bool filled = [] {
    for (int bits = 0; bits < kCount; ++bits) {
      const double value = Type == Element::float16
                               ? half_to_float(static_cast<std::uint16_t>(bits))
                               : bits / (kCount - 1.0);
      table[bits] = static_cast<float>(Srgb ? srgb_to_linear(value) : value);
    }
    return true;
  }();
  return table.data();
}

template <Element Type>
const float* table_for(bool srgb) {
  return srgb ? table_for<Type, true>() : table_for<Type, false>();
}

}  // namespace

const float* decoding_table(Element element, bool srgb) {
  if (element == Element::uint8) return table_for<Element::uint8>(srgb);
  if (element == Element::uint16) return table_for<Element::uint16>(srgb);
  return element == Element::float16 ? table_for<Element::float16>(srgb) : nullptr;
}

void predict(const Program& program, const Job& job, const Workers& workers) {
  const auto kernel = RESPECTRA_DISPATCH(predict_range);
  for_each_range(job.pixels.pixels, program.work + kWorkPerOutput * program.bands(), workers,
                 [&](std::int64_t begin, std::int64_t end) { kernel(program, job, begin, end); });
}

template <class T>
void expand_pixels(const Expansion<T>& expansion, const T* pixels, std::int64_t count, T* features,
                   const Workers& workers) {
  const auto kernel = [] {
    if constexpr (sizeof(T) == 4) {
      return RESPECTRA_DISPATCH(expand_range);
    } else {
      return RESPECTRA_DISPATCH(expand_exact_range);
    }
  }();
  for_each_range(count, 3 * kWorkPerOutput * expansion.slots, workers,
                 [&](std::int64_t begin, std::int64_t end) {
                   kernel(expansion, pixels + begin * expansion.channels, end - begin,
                          features + begin * expansion.terms);
                 });
}

template void expand_pixels(const Expansion<float>&, const float*, std::int64_t, float*,
                            const Workers&);
template void expand_pixels(const Expansion<double>&, const double*, std::int64_t, double*,
                            const Workers&);

}  // namespace respectra
