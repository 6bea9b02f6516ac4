// solvers/engine.py explains mistakes to the user. The checks here keep memory safe.
#include "cpu/training.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "bindings/module.hpp"

namespace respectra {
namespace {

constexpr py::ssize_t kAny = -1;
constexpr py::ssize_t kMostBands = 4096, kMostTerms = 2000, kMostCandidates = 4096;
constexpr py::ssize_t kMostMoments = kMostTerms * kMostTerms;

template <class T>
using Optional = std::optional<Array<T>>;

template <class T>
const T* shaped(const Array<T>& array, std::initializer_list<py::ssize_t> shape) {
  require(std::equal(shape.begin(), shape.end(), array.shape(), array.shape() + array.ndim(),
                     [](auto wanted, auto length) { return wanted == kAny || wanted == length; }),
          "an array has the wrong shape");
  return array.data();
}

template <class T>
const T* shaped(const Optional<T>& array, std::initializer_list<py::ssize_t> shape) {
  return array ? shaped(*array, shape) : nullptr;
}

int length(const py::array& array, int axis, py::ssize_t most) {
  require(axis < array.ndim() && array.shape(axis) >= 1 && array.shape(axis) <= most,
          "an array is empty or too long");
  return static_cast<int>(array.shape(axis));
}

void check_indices(const Array<std::int32_t>& indices, py::ssize_t limit) {
  std::int32_t least = 0, most = -1;
  for (const std::int32_t index : std::span(indices.data(), indices.size())) {
    least = std::min(least, index);
    most = std::max(most, index);
  }
  require(least == 0 && most < limit, "an index is out of range");
}

Table table_of(const py::array& array, py::ssize_t most_width) {
  const bool single = py::isinstance<Array<float>>(array);
  require((single || py::isinstance<Array<double>>(array)) && array.ndim() == 2,
          "pixels must be a contiguous table of float32 or float64");
  return {array.data(), single, length(array, 1, most_width)};
}

// Pixels and what to make of them. It keeps their arrays alive.
class Pass {
 public:
  Pass(py::array colours, py::array spectra, Optional<double> weights,
       Optional<std::int32_t> members, std::string_view expansion, Optional<double> rotation,
       std::pair<double, double> brightness, double floor, Optional<double> pilot)
      : kept_(py::make_tuple(colours, spectra, weights, members, rotation, pilot)),
        block_(expansion.data(), expansion.size()) {
    const Table x = table_of(colours, kMostChannels), y = table_of(spectra, kMostBands);
    const py::ssize_t pixels = colours.shape(0);
    require(spectra.shape(0) == pixels, "colours and spectra must have the same length");
    samples_ = {x, y, shaped(weights, {pixels}), shaped(members, {kAny, kAny}), 1, pixels};
    if (members) {
      check_indices(*members, pixels);
      samples_.problems = members->shape(0);
      samples_.size = members->shape(1);
    }
    const auto features = Expansion<double>::read(Reader(block_), x.width);
    objective_ = {features,
                  shaped(rotation, {features.terms, features.terms}),
                  brightness.first,
                  brightness.second,
                  true,
                  floor,
                  shaped(pilot, {x.width, padded(y.width)})};
  }

  py::array accumulate(const Array<std::int32_t>& pairs, bool relative,
                       const Optional<double>& current, py::handle threads) const {
    const int terms = objective_.expansion.terms;
    Accumulation job{samples_, objective_, shaped(pairs, {kAny, 2}), length(pairs, 0, kMostMoments),
                     shaped(current, {samples_.problems, terms, padded(samples_.spectra.width)})};
    job.objective.relative = relative;
    check_indices(pairs, terms);
    return run(job, respectra::accumulate, threads);
  }

  py::array score(const Array<double>& candidates, py::handle threads) const {
    const double* values = shaped(candidates, {samples_.problems, kAny, objective_.expansion.terms,
                                               padded(samples_.spectra.width)});
    const Scoring job{samples_, objective_, values, length(candidates, 1, kMostCandidates)};
    return run(job, respectra::score, threads);
  }

 private:
  template <class Job>
  static py::array run(const Job& job, void (*driver)(const Job&, double*, const Workers&),
                       py::handle threads) {
    Array<double> results({job.samples.problems, job.result_size()});
    double* values = results.mutable_data();
    const Workers workers = interruptible_workers(threads);
    {
      const py::gil_scoped_release unlocked;
      std::fill_n(values, job.samples.problems * job.result_size(), 0.0);
      driver(job, values, workers);
    }
    return results;
  }

  py::tuple kept_;
  Block block_;
  Samples samples_;
  Objective objective_;
};

py::array solve_systems(const Array<double>& moments, const Array<std::int32_t>& index,
                        const Array<double>& rhs, const Optional<double>& root,
                        const Array<double>& penalties, bool path, py::handle threads) {
  Systems job;
  job.rhs = shaped(rhs, {kAny, kAny, kAny});
  job.problems = rhs.shape(0);
  job.terms = length(rhs, 1, kMostTerms);
  job.bands = length(rhs, 2, kMostBands);
  job.moment_count = length(moments, 1, kMostMoments);
  job.moment_width = length(moments, 2, job.bands) == 1 ? 1 : job.bands;
  job.moments = shaped(moments, {job.problems, kAny, job.moment_width});
  job.index = shaped(index, {job.terms, job.terms});
  check_indices(index, job.moment_count);
  job.root = shaped(root, {job.terms, job.terms});
  job.penalties = shaped(penalties, {job.problems, path ? kAny : job.terms, job.bands});
  job.path = path ? length(penalties, 1, kMostCandidates) : 0;
  Array<double> solutions(
      std::vector<py::ssize_t>{job.problems, std::max(job.path, 1), job.terms, job.bands});
  job.solutions = solutions.mutable_data();
  const Workers workers = interruptible_workers(threads);
  {
    const py::gil_scoped_release unlocked;
    solve(job, workers);
  }
  return solutions;
}

const Submodule submodule("training", [](py::module_& module) {
  py::class_<Pass>(module, "Pass")
      .def(
          py::init<py::array, py::array, Optional<double>, Optional<std::int32_t>, std::string_view,
                   Optional<double>, std::pair<double, double>, double, Optional<double>>())
      .def("accumulate", &Pass::accumulate)
      .def("score", &Pass::score);
  module.def("solve", solve_systems);
});

}  // namespace
}  // namespace respectra
