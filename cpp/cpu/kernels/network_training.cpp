#include "cpu/network_training.hpp"

#include <algorithm>

#include "cpu/kernels/flush_denormals.hpp"
#include "math/elementary.hpp"

namespace respectra {
namespace {

constexpr int kStep = kWidth<Floats>;
constexpr int kVectors = kStep == kUnitAlignment ? 1 : 2;
constexpr int kRows = kSampleAlignment / kVectors;
constexpr float kFirstMemory = 0.9f, kSecondMemory = 0.99f;
// No output may rise past this, so that a wild step cannot overflow the moments.
constexpr float kHighestOutput = 20;

struct Strided {
  const float* data;
  int row, column;
};

// Calls `finish(row, column, sum)` for each vector of the (rows, columns) product `left @ right`.
template <class Finish>
void multiply(Strided left, const float* right, int rows, int depth, int columns, Finish finish) {
  for (int row = 0; row < rows; row += kRows) {
    for (int column = 0; column < columns; column += kVectors * kStep) {
      Floats sums[kRows][kVectors] = {};
      const float* factors = left.data + row * left.row;
      const float* line = right + column;
      for (int k = 0; k < depth; ++k, factors += left.column, line += columns) {
#pragma GCC unroll 8
        for (int r = 0; r < kRows; ++r) {
          const Floats factor = splat<Floats>(factors[r * left.row]);
#pragma GCC unroll 2
          for (int v = 0; v < kVectors; ++v) {
            sums[r][v] = mul_add(factor, load<Floats>(line + v * kStep), sums[r][v]);
          }
        }
      }
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
        for (int v = 0; v < kVectors; ++v) finish(row + r, column + v * kStep, sums[r][v]);
      }
    }
  }
}

class Trainer {
 public:
  Trainer(const Examples& examples, const Lesson& lesson)
      : examples_(examples),
        lesson_(lesson),
        layers_(static_cast<int>(lesson.widths.size()) - 1),
        parameters_(lesson.parameters()) {
    const int widest = *std::max_element(lesson.widths.begin(), lesson.widths.end());
    for (const int width : lesson.widths) values_.emplace_back(lesson.batch * width);
    transposed_.resize(widest * widest);
    gradient_.resize((widest + 1) * widest);
  }

  void step(int number) {
    const std::int32_t* picks = lesson_.order + std::int64_t{number} * lesson_.batch;
    read_inputs(picks);
    float* matrix = lesson_.state;
    for (int layer = 0; layer < layers_; matrix += size(layer++)) forward(layer, matrix);
    differentiate_loss(picks);
    for (int layer = layers_ - 1; layer >= 0; --layer) {
      matrix -= size(layer);
      find_gradient(layer);
      if (layer > 0) backward(layer, matrix);
      update(layer, matrix, number);
    }
  }

 private:
  int width(int layer) const { return lesson_.widths[layer]; }
  int size(int layer) const { return (width(layer) + 1) * width(layer + 1); }

  void read_inputs(const std::int32_t* picks) {
    const std::int64_t inputs = width(0), outputs = width(layers_);
    for (int s = 0; s < lesson_.batch; ++s) {
      std::copy_n(examples_.inputs + picks[s] * inputs, inputs, values_[0].data() + s * inputs);
      for (int o = 0; o < outputs; o += kUnitAlignment) {
        __builtin_prefetch(examples_.targets + picks[s] * outputs + o);
        __builtin_prefetch(examples_.weights + picks[s] * outputs + o);
      }
    }
  }

  void forward(int layer, const float* matrix) {
    const int inputs = width(layer), units = width(layer + 1);
    const float* biases = matrix + inputs * units;
    const Floats lowest = splat<Floats>(layer + 1 < layers_ ? 0.0f : -INFINITY);
    float* out = values_[layer + 1].data();
    multiply({values_[layer].data(), inputs, 1}, matrix, lesson_.batch, inputs, units,
             [=](int s, int u, Floats sum) {
               store(out + s * units + u, max(sum + load<Floats>(biases + u), lowest));
             });
  }

  // From here on, a layer's values are replaced by the loss's derivatives with respect to them.
  void differentiate_loss(const std::int32_t* picks) {
    const std::int64_t outputs = width(layers_);
    for (int s = 0; s < lesson_.batch; ++s) {
      float* values = values_[layers_].data() + s * outputs;
      for (int o = 0; o < outputs; o += kStep) {
        const std::int64_t at = picks[s] * outputs + o;
        const Floats estimate = exp2(min(load<Floats>(values + o), splat<Floats>(kHighestOutput)));
        const Floats slope = estimate * load<Floats>(examples_.weights + at);
        store(values + o, estimate > load<Floats>(examples_.targets + at) ? slope : -slope);
      }
    }
  }

  void find_gradient(int layer) {
    const int inputs = width(layer), units = width(layer + 1);
    const float* slopes = values_[layer + 1].data();
    float* out = gradient_.data();
    multiply({values_[layer].data(), 1, inputs}, slopes, inputs, lesson_.batch, units,
             [=](int i, int u, Floats sum) { store(out + i * units + u, sum); });
    for (int u = 0; u < units; u += kStep) {
      Floats sum{};
      for (int s = 0; s < lesson_.batch; ++s) sum += load<Floats>(slopes + s * units + u);
      store(out + inputs * units + u, sum);
    }
  }

  void backward(int layer, const float* matrix) {
    const int inputs = width(layer), units = width(layer + 1);
    for (int u = 0; u < units; ++u) {
      for (int i = 0; i < inputs; ++i) transposed_[u * inputs + i] = matrix[i * units + u];
    }
    float* values = values_[layer].data();
    multiply({values_[layer + 1].data(), units, 1}, transposed_.data(), lesson_.batch, units,
             inputs, [=](int s, int i, Floats sum) {
               float* value = values + s * inputs + i;
               store(value, load<Floats>(value) > 0 ? sum : Floats{});
             });
  }

  void update(int layer, float* matrix, int number) const {
    const float rate = lesson_.rates[number], age = static_cast<float>(lesson_.done + number + 1);
    const float pace =
        rate * std::sqrt(1 - std::pow(kSecondMemory, age)) / (1 - std::pow(kFirstMemory, age));
    const int count = size(layer), decayed = count - width(layer + 1);
    float *firsts = matrix + parameters_, *seconds = firsts + parameters_;
    for (int i = 0; i < count; i += kStep) {
      const Floats slope = load<Floats>(gradient_.data() + i);
      const Floats first = (load<Floats>(firsts + i) - slope) * kFirstMemory + slope;
      const Floats square = slope * slope;
      const Floats second = (load<Floats>(seconds + i) - square) * kSecondMemory + square;
      const float kept = i < decayed ? 1 - rate * lesson_.decay : 1;
      store(firsts + i, first);
      store(seconds + i, second);
      store(matrix + i, load<Floats>(matrix + i) * kept - pace * first / (sqrt(second) + 1e-6f));
    }
  }

  const Examples& examples_;
  const Lesson& lesson_;
  const int layers_;
  const std::int64_t parameters_;
  // (batch, width) for the inputs and each layer.
  std::vector<std::vector<float>> values_;
  std::vector<float> transposed_, gradient_;
};

}  // namespace

template <>
void train_network<kIsa>(const Examples& examples, const Lesson& lesson) {
  [[maybe_unused]] const FlushDenormals flush;
  Trainer trainer(examples, lesson);
  for (int step = 0; step < lesson.steps; ++step) trainer.step(step);
}

}  // namespace respectra
