// Lanes run along the bands while a pixel is summed, and along a group of pixels afterwards.
//
// x * 0 is zero for a finite x and NaN otherwise. Adding it carries a bad value into a sum that
// would have skipped it.
#include "cpu/errors.hpp"

#include <algorithm>
#include <numbers>
#include <vector>

#include "math/lanes.hpp"

namespace respectra {
namespace {

constexpr int kPrefetchBytes = 2048;
// Groups whose errors are added in the input's precision, before they join a float64 total.
constexpr int kGroupsPerFlush = 16;

// The sums of neighbouring lanes of `a`, then those of `b`.
template <class V, int... Lanes>
RESPECTRA_INLINE V add_pairs(V a, V b, std::integer_sequence<int, Lanes...>) {
  return __builtin_shufflevector(a, b, (2 * Lanes)...) +
         __builtin_shufflevector(a, b, (2 * Lanes + 1)...);
}

// Lane i of the result is the sum of the lanes of `rows[i]`.
template <class V, int Count = kWidth<V>>
RESPECTRA_INLINE V sum_each(const V* rows) {
  if constexpr (Count == 1) {
    return rows[0];
  } else {
    return add_pairs(sum_each<V, Count / 2>(rows), sum_each<V, Count / 2>(rows + Count / 2),
                     std::make_integer_sequence<int, kWidth<V>>{});
  }
}

// The angle in degrees with this sine and cosine, accurate near 0 and 180 where arccos is not.
template <class V>
RESPECTRA_INLINE V degrees(V sine, V cosine) {
  using T = ScalarOf<V>;
  // Three halvings bring the tangent under 0.2, where each term of the series gains 1.4 digits.
  V tangent = sine / (1 + abs(cosine));
  for (int i = 0; i < 2; ++i) tangent /= 1 + sqrt(1 + tangent * tangent);
  V series{};
  for (int k = sizeof(T) == 4 ? 5 : 11; k >= 0; --k) {
    series = mul_add(series, -tangent * tangent, splat<V>(T(1) / (2 * k + 1)));
  }
  const V acute = T(8 * 180 / std::numbers::pi) * tangent * series;
  return cosine < 0 ? 180 - acute : acute;
}

template <class T>
class Scorer {
  using V = VectorOf<T>;
  using Mask = IndexOf<V>;
  static constexpr int kGroup = kWidth<V>;

 public:
  explicit Scorer(const Comparison<T>& job)
      : job_(job),
        last_((job.bands - 1) / kGroup * kGroup),
        tail_(from_lanes<Mask>([&](int lane) { return last_ + lane < job.bands ? -1 : 0; })) {}

  Totals score(std::int64_t begin, std::int64_t end) {
    for (first_ = begin; first_ < end;) {
      for (int group = 0; group < kGroupsPerFlush && first_ < end; ++group, first_ += kGroup) {
        enter_group(static_cast<int>(std::min<std::int64_t>(kGroup, end - first_)));
        if (job_.wanted[kMrae]) relative();
        if (job_.wanted[kMse] || job_.wanted[kRmse] || job_.wanted[kNrmsd]) squared();
        if (job_.wanted[kAngle] || job_.wanted[kGfc]) angular();
      }
      flush();
    }
    return totals_;
  }

 private:
  RESPECTRA_INLINE void enter_group(int count) {
    count_ = count;
    truth_ = job_.truth + first_ * job_.bands;
    estimate_ = job_.estimate + first_ * job_.bands;
    chosen_ = ~Mask{};
    if (job_.mask || count < kGroup) {
      chosen_ = from_lanes<Mask>([&](int lane) {
        return lane < count && (!job_.mask || job_.mask[first_ + lane]) ? -1 : 0;
      });
    }
    if ((job_.pixels - first_ - kGroup) * job_.bands < kGroup) pad_group();
  }

  // Whole vectors are loaded, so the end of the arrays is read from a longer copy.
  void pad_group() {
    const std::size_t size = kGroup * (job_.bands + std::size_t{1});
    padded_.assign(2 * size, 0);
    std::copy_n(truth_, count_ * std::size_t(job_.bands), padded_.data());
    std::copy_n(estimate_, count_ * std::size_t(job_.bands), padded_.data() + size);
    truth_ = padded_.data();
    estimate_ = truth_ + size;
  }

  // Calls `add(pixel, truth, estimate, sums)` along each pixel, and returns N sums by pixel.
  template <int N, class Add>
  RESPECTRA_INLINE std::array<V, N> sum_bands(Add add) const {
    V rows[N][kGroup];
    const T* truth = truth_;
    const T* estimate = estimate_;
    for (int pixel = 0; pixel < kGroup; ++pixel, truth += job_.bands, estimate += job_.bands) {
      V sums[N] = {};
      for (int band = 0;; band += kGroup) {
        __builtin_prefetch(reinterpret_cast<const char*>(truth + band) + kPrefetchBytes);
        __builtin_prefetch(reinterpret_cast<const char*>(estimate + band) + kPrefetchBytes);
        if (band == last_) break;
        add(pixel, load<V>(truth + band), load<V>(estimate + band), sums);
      }
      add(pixel, only(tail_, load<V>(truth + last_)), only(tail_, load<V>(estimate + last_)), sums);
      for (int i = 0; i < N; ++i) rows[i][pixel] = sums[i];
    }
    std::array<V, N> sums;
    for (int i = 0; i < N; ++i) sums[i] = sum_each(rows[i]);
    return sums;
  }

  RESPECTRA_INLINE static V only(Mask mask, V value) {
    return reinterpret<V>(reinterpret<Mask>(value) & mask);
  }

  RESPECTRA_INLINE void relative() {
    const auto [sum, count] = sum_bands<2>([](int, V truth, V estimate, V* sums) {
      const V error = abs(estimate - truth);
      sums[0] += truth > 0 ? error / truth : error * 0;
      sums[1] += mul_add(truth, V{}, only(truth > 0, splat<V>(1)));
    });
    record(kMrae, count == count, sum, count);
  }

  RESPECTRA_INLINE void squared() {
    const auto [squares, total] = sum_bands<2>([](int, V truth, V estimate, V* sums) {
      sums[0] = mul_add(estimate - truth, estimate - truth, sums[0]);
      sums[1] += truth;
    });
    const Mask known = total * 0 == 0;
    const V one = splat<V>(1), mean_square = squares / T(job_.bands), root = sqrt(mean_square);
    record(kMse, known, mean_square, one);
    record(kRmse, known, root, one);
    record(kNrmsd, known, total > 0 ? root / total * T(job_.bands) : root * 0,
           only(total > 0, one));
  }

  RESPECTRA_INLINE void angular() {
    const auto products = sum_bands<3>([](int, V truth, V estimate, V* sums) {
      sums[0] = mul_add(truth, truth, sums[0]);
      sums[1] = mul_add(estimate, estimate, sums[1]);
      sums[2] = mul_add(truth, estimate, sums[2]);
    });
    const V energy = products[0], length = sqrt(products[1]), along = products[2] / energy;
    const auto [across] = sum_bands<1>([along](int pixel, V truth, V estimate, V* sums) {
      const V rest = mul_add(truth, splat<V>(-along[pixel]), estimate);
      sums[0] = mul_add(rest, rest, sums[0]);
    });
    // A black estimate of a colour shares nothing with it: a right angle.
    const V one = splat<V>(1), poison = length * 0;
    const V sine = length == 0 ? one : sqrt(across) / length;
    const V cosine = length == 0 ? V{} : clamp(along * sqrt(energy) / length, -1, 1);
    const Mask known = energy * 0 == 0, lit = energy > 0;
    record(kAngle, known, only(lit, degrees(sine, cosine)) + poison, only(lit, one));
    record(kGfc, known, only(lit, cosine) + poison, only(lit, one));
  }

  // A pixel whose truth is not `known` has no part in the score.
  RESPECTRA_INLINE void record(Metric metric, Mask known, V sum, V count) {
    sum = only(known & chosen_, sum);
    count = only(known & chosen_, count);
    sums_[metric] += sum;
    counts_[metric] += count;
    if (T* map = job_.maps[metric]) {
      const V errors = sum / count;
      if (count_ == kGroup) return store(map + first_, errors);
      for (int lane = 0; lane < count_; ++lane) map[first_ + lane] = errors[lane];
    }
  }

  void flush() {
    for (int metric = 0; metric < kMetrics; ++metric) {
      if (!job_.wanted[metric]) continue;
      totals_[metric].sum += sum_lanes(std::exchange(sums_[metric], V{}));
      totals_[metric].count += sum_lanes(std::exchange(counts_[metric], V{}));
    }
  }

  const Comparison<T> job_;
  // Where a pixel's last vector starts, and which of its lanes are bands.
  const int last_;
  const Mask tail_;

  std::int64_t first_ = 0;
  int count_ = 0;
  const T* truth_ = nullptr;
  const T* estimate_ = nullptr;
  Mask chosen_{};
  std::vector<T> padded_;

  V sums_[kMetrics] = {}, counts_[kMetrics] = {};
  Totals totals_;
};

}  // namespace

template <>
Totals compare_floats<kIsa>(const Comparison<float>& job, std::int64_t begin, std::int64_t end) {
  return Scorer<float>(job).score(begin, end);
}

template <>
Totals compare_doubles<kIsa>(const Comparison<double>& job, std::int64_t begin, std::int64_t end) {
  return Scorer<double>(job).score(begin, end);
}

}  // namespace respectra
