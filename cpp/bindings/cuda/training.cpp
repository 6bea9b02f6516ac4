// solvers/cuda_kernels.py checks the indices, on the host. The checks here are of sizes.
#include "cuda/training.hpp"

#include <string_view>

#include "bindings/cuda/module.hpp"

namespace respectra::cuda {
namespace {

const double* doubles_or_null(py::handle array, std::int64_t count) {
  return array.is_none() ? nullptr : values_of<double>(array, 'd', count);
}

std::int64_t length(py::handle array, std::size_t axis) {
  return DeviceArray(array).shape.at(axis);
}

int short_length(py::handle array, std::size_t axis) {
  const std::int64_t found = length(array, axis);
  require(found >= 1 && found <= 1 << 22, "an array is empty or too long");
  return static_cast<int>(found);
}

Table table_of(py::handle array, std::int64_t pixels) {
  const bool single = DeviceArray(array).type == 'f';
  const int width = short_length(array, 1);
  return {values_of<void>(array, single ? 'f' : 'd', pixels * width), single, width};
}

// `workspace` has `bytes`, `stream`, and `allocate(count)`, whose float64 arrays it keeps alive.
template <class Step>
void run(py::handle results, py::handle workspace, Step step) {
  const auto allocate = [=](std::int64_t count) {
    return values_of<double>(workspace.attr("allocate")(count), 'd', count);
  };
  step(Scratch{workspace.attr("bytes").cast<std::size_t>(), allocate},
       queue_of(results, workspace.attr("stream")));
}

// The twin of `_core.training.Pass`. It keeps its arrays alive.
class Pass {
 public:
  Pass(py::object colours, py::object spectra, py::object weights, py::object members,
       std::string_view expansion, py::object expansion_copy, py::object rotation,
       std::pair<double, double> brightness, double floor, py::object pilot)
      : kept_(py::make_tuple(colours, spectra, weights, members, expansion_copy, rotation, pilot)) {
    const std::int64_t pixels = length(colours, 0);
    const Table x = table_of(colours, pixels), y = table_of(spectra, pixels);
    samples_ = {x, y, doubles_or_null(weights, pixels), nullptr, 1, pixels};
    if (!members.is_none()) {
      samples_.problems = length(members, 0);
      samples_.size = length(members, 1);
      samples_.members = values_of<std::int32_t>(members, 'i', samples_.problems * samples_.size);
    }
    const Block block(expansion.data(), expansion.size());
    const Reader reader(block, values_of<void>(expansion_copy, 'B', expansion.size()));
    const auto features = Expansion<double>::read(reader, x.width);
    objective_ = {features,
                  doubles_or_null(rotation, features.terms * features.terms),
                  brightness.first,
                  brightness.second,
                  true,
                  floor,
                  doubles_or_null(pilot, x.width * padded(y.width))};
  }

  int terms() const { return objective_.expansion.terms; }

  py::object accumulate(py::handle pairs, bool relative, py::handle current,
                        py::handle workspace) const {
    const int moments = short_length(pairs, 0);
    Accumulation job{samples_, objective_, values_of<std::int32_t>(pairs, 'i', 2 * moments),
                     moments, doubles_or_null(current, coefficients())};
    job.objective.relative = relative;
    return results_of(job, cuda::accumulate, workspace);
  }

  py::object score(py::handle candidates, py::handle workspace) const {
    const int count = short_length(candidates, 1);
    const Scoring job{samples_, objective_,
                      values_of<double>(candidates, 'd', count * coefficients()), count};
    return results_of(job, cuda::score, workspace);
  }

 private:
  std::int64_t coefficients() const {
    return samples_.problems * terms() * padded(samples_.spectra.width);
  }

  template <class Job, class Step>
  static py::object results_of(const Job& job, Step step, py::handle workspace) {
    const std::int64_t count = job.samples.problems * job.result_size();
    const py::object results = workspace.attr("allocate")(count);
    run(results, workspace, [&](const Scratch& scratch, const Queue& queue) {
      if (count) step(job, values_of<double>(results, 'd', count), scratch, queue);
    });
    return results.attr("reshape")(job.samples.problems, job.result_size());
  }

  py::tuple kept_;
  Samples samples_;
  Objective objective_;
};

void solve_systems(py::handle moments, py::handle index, py::handle rhs, py::handle root,
                   py::handle penalties, bool path, py::handle solutions, py::handle workspace) {
  Systems job;
  job.problems = length(rhs, 0);
  job.terms = short_length(rhs, 1);
  job.bands = short_length(rhs, 2);
  job.moment_count = short_length(moments, 1);
  job.moment_width = length(moments, 2) == 1 ? 1 : job.bands;
  job.path = path ? short_length(penalties, 1) : 0;
  const std::int64_t n = job.terms, systems = job.problems * job.bands;
  job.moments = values_of<double>(moments, 'd', job.problems * job.moment_count * job.moment_width);
  job.index = values_of<std::int32_t>(index, 'i', n * n);
  job.rhs = values_of<double>(rhs, 'd', systems * n);
  job.root = doubles_or_null(root, n * n);
  job.penalties = values_of<double>(penalties, 'd', systems * (path ? job.path : n));
  job.solutions = values_of<double>(solutions, 'd', systems * n * std::max(job.path, 1));
  run(solutions, workspace,
      [&](const Scratch& scratch, const Queue& queue) { solve(job, scratch, queue); });
}

}  // namespace

void bind_training(py::module_& module) {
  py::class_<Pass>(module, "Pass")
      .def(py::init<py::object, py::object, py::object, py::object, std::string_view, py::object,
                    py::object, std::pair<double, double>, double, py::object>())
      .def_property_readonly("terms", &Pass::terms)
      .def("accumulate", &Pass::accumulate)
      .def("score", &Pass::score);
  module.def("solve", solve_systems);
}

}  // namespace respectra::cuda
