#include <algorithm>
#include <vector>

#include "cpu/predict.hpp"

namespace respectra {
namespace {

template <class T>
void expand_rows(const Expansion<T>& expansion, const T* pixels, std::int64_t count, T* out) {
  using V = VectorOf<T>;
  const int channels = expansion.channels, terms = expansion.terms;
  std::vector<V> scratch(channels + expansion.slots);
  const Column<V> x{scratch.data(), 1}, features = x.from(channels);
  for (std::int64_t first = 0; first < count; first += kWidth<V>) {
    const int lanes = static_cast<int>(std::min<std::int64_t>(kWidth<V>, count - first));
    // Zero for a finite pixel, and NaN otherwise.
    V poison{};
    for (int c = 0; c < channels; ++c) {
      x[c] = from_lanes<V>(
          [&](int lane) { return pixels[(first + std::min(lane, lanes - 1)) * channels + c]; });
      poison += x[c] - x[c];
    }
    expand(expansion, x, features);
    T* rows = out + first * terms;
    if (lanes == kWidth<V> && terms >= lanes && !any(poison != 0)) {
      // The last square overlaps the one before, so that no store passes a row's end.
      for (int next = 0; next < terms; next += kWidth<V>) {
        const int t = std::min(next, terms - kWidth<V>);
        V square[kWidth<V>];
        for (int i = 0; i < kWidth<V>; ++i) square[i] = features[t + i];
        transpose(square);
        for (int lane = 0; lane < kWidth<V>; ++lane) store(rows + lane * terms + t, square[lane]);
      }
      continue;
    }
    for (int lane = 0; lane < lanes; ++lane, rows += terms) {
      for (int t = 0; t < terms; ++t) rows[t] = poison[lane] != 0 ? kNan : features[t][lane];
    }
  }
}

}  // namespace

template <>
void expand_range<kIsa>(const Expansion<float>& expansion, const float* pixels, std::int64_t count,
                        float* out) {
  expand_rows(expansion, pixels, count, out);
}

template <>
void expand_exact_range<kIsa>(const Expansion<double>& expansion, const double* pixels,
                              std::int64_t count, double* out) {
  expand_rows(expansion, pixels, count, out);
}

}  // namespace respectra
