#include "cpu/ksvd.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "cpu/kernels/flush_denormals.hpp"

namespace respectra {
namespace {

constexpr int kLanes = kWidth<Floats>;
// Power iteration starts from the old atom, and every step lowers the error.
constexpr int kMostPowerSteps = 32;
constexpr float kSettledSquare = 1e-10f;
constexpr int kAtomsPerPoll = 256;
constexpr std::size_t kFetchAhead = 8;

// A type of this file's own keeps each instruction set's copy of std::vector apart.
struct Part {
  Floats lanes;
};

// Vectors padded with zeros to whole lanes.
class Rows {
 public:
  Rows(std::size_t count, int dimensions)
      : dimensions_(dimensions),
        parts_((dimensions + kLanes - 1) / kLanes),
        data_(count * parts_) {}

  Rows(const float* values, std::size_t count, int dimensions) : Rows(count, dimensions) {
    for (std::size_t i = 0; i < count; ++i) {
      memcpy((*this)[i], values + i * dimensions, dimensions * sizeof(float));
    }
  }

  Part* operator[](std::size_t row) { return &data_[row * parts_]; }

  void copy_out(std::size_t row, float* values) {
    memcpy(values, (*this)[row], dimensions_ * sizeof(float));
  }

  float dot(const Part* a, const Part* b) const {
    Floats sum = a[0].lanes * b[0].lanes;
    for (int p = 1; p < parts_; ++p) sum = mul_add(a[p].lanes, b[p].lanes, sum);
    return fold_lanes(sum, [](Floats x, Floats y) { return x + y; })[0];
  }

  // target = base + weight * step
  void add(Part* target, const Part* base, float weight, const Part* step) const {
    for (int p = 0; p < parts_; ++p) {
      target[p].lanes = mul_add(splat<Floats>(weight), step[p].lanes, base[p].lanes);
    }
  }

 private:
  int dimensions_, parts_;
  std::vector<Part> data_;
};

// Where in the codes each atom has a weight, atom by atom.
struct Uses {
  Uses(const SparseCodes& codes, int atoms) : starts(atoms + 2) {
    const std::int64_t size = codes.count * codes.sparsity;
    for (std::int64_t i = 0; i < size; ++i) starts[codes.atoms[i] + 2] += codes.weights[i] != 0;
    most = *std::max_element(starts.begin(), starts.end());
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    places.resize(starts.back());
    for (std::int64_t i = 0; i < size; ++i) {
      if (codes.weights[i] != 0) places[starts[codes.atoms[i] + 1]++] = static_cast<int>(i);
    }
  }

  std::span<const int> of(int atom) const {
    return {places.data() + starts[atom], places.data() + starts[atom + 1]};
  }

  std::vector<int> starts, places;
  int most;
};

// Turns `atom` into the first right singular vector of the first `count` rows.
void leading_direction(Rows& rows, std::size_t count, int dimensions, Part* atom) {
  Rows work(3, dimensions);
  Part *const zero = work[0], *const image = work[1], *const change = work[2];
  for (int step = 0; step < kMostPowerSteps; ++step) {
    rows.add(image, zero, 0, zero);
    for (std::size_t i = 0; i < count; ++i)
      rows.add(image, image, rows.dot(rows[i], atom), rows[i]);
    // Dividing by this first keeps the square of the length from underflowing.
    const float energy = rows.dot(image, atom);
    if (!(energy >= kTiny)) return;
    rows.add(image, zero, 1 / energy, image);
    rows.add(image, zero, 1 / std::sqrt(rows.dot(image, image)), image);
    rows.add(change, image, -1, atom);
    rows.add(atom, image, 0, zero);
    if (rows.dot(change, change) < kSettledSquare) return;
  }
}

}  // namespace

template <>
void pursue_range<kIsa>(const Pursuit& pursuit, const SparseCodes& codes, std::int64_t begin,
                        std::int64_t end) {
  [[maybe_unused]] const FlushDenormals flush;
  const int dimensions = codes.dimensions, sparsity = codes.sparsity;
  std::vector<Part> scratch(dimensions + sparsity + pursuit.slots());
  const Column<Floats> signal{&scratch[0].lanes, 1};
  const Code<Floats> code{signal.from(dimensions + sparsity),
                          {reinterpret_cast<Ints*>(&signal[dimensions]), 1}};
  for (std::int64_t first = begin; first < end; first += kLanes) {
    const int lanes = static_cast<int>(min<std::int64_t>(kLanes, end - first));
    const float* signals = codes.signals + first * dimensions;
    for (int d = 0; d < dimensions; ++d) {
      signal[d] = from_lanes<Floats>(
          [&](int lane) { return lane < lanes ? signals[lane * dimensions + d] : 0; });
    }
    pursue(pursuit, signal, code);
    for (int lane = 0; lane < lanes; ++lane) {
      for (int t = 0; t < sparsity; ++t) {
        codes.atoms[(first + lane) * sparsity + t] = load<Ints>(&code.rows[t])[lane];
        codes.weights[(first + lane) * sparsity + t] = code.weights[t][lane];
      }
    }
  }
}

template <>
void update_atoms<kIsa>(float* atoms, int count, const SparseCodes& codes, float* misfits,
                        const Workers& workers) {
  [[maybe_unused]] const FlushDenormals flush;
  const int dimensions = codes.dimensions, sparsity = codes.sparsity;
  Rows dictionary(atoms, count, dimensions), residuals(codes.signals, codes.count, dimensions);
  for (std::int64_t i = 0; i < codes.count; ++i) {
    for (std::int64_t place = i * sparsity; place < (i + 1) * sparsity; ++place) {
      residuals.add(residuals[i], residuals[i], -codes.weights[place],
                    dictionary[codes.atoms[place]]);
    }
  }
  const Uses uses(codes, count);
  Rows lacking(uses.most, dimensions);
  for (int k = 0; k < count; ++k) {
    if (k % kAtomsPerPoll == 0 && workers.poll) workers.poll();
    const std::span<const int> places = uses.of(k);
    Part* const atom = dictionary[k];
    for (std::size_t u = 0; u < places.size(); ++u) {
      const int later = places[min(u + kFetchAhead, places.size() - 1)];
      __builtin_prefetch(residuals[later / sparsity]);
      __builtin_prefetch(codes.weights + later);
      lacking.add(lacking[u], residuals[places[u] / sparsity], codes.weights[places[u]], atom);
    }
    leading_direction(lacking, places.size(), dimensions, atom);
    for (std::size_t u = 0; u < places.size(); ++u) {
      const float weight = codes.weights[places[u]] = lacking.dot(lacking[u], atom);
      lacking.add(residuals[places[u] / sparsity], lacking[u], -weight, atom);
    }
    dictionary.copy_out(k, atoms + std::int64_t{k} * dimensions);
  }
  for (std::int64_t i = 0; i < codes.count; ++i)
    misfits[i] = residuals.dot(residuals[i], residuals[i]);
}

}  // namespace respectra
