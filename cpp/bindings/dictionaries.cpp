#include <algorithm>
#include <string_view>

#include "bindings/module.hpp"
#include "cpu/ksvd.hpp"

namespace respectra {
namespace {

constexpr std::int64_t kSignalsPerTask = 512;

void check_signals(const Array<float>& signals, py::ssize_t sparsity) {
  require(signals.ndim() == 2 && signals.shape(1) >= 1 && signals.shape(1) <= 4096,
          "signals must have shape (count, 1 to 4096)");
  require(sparsity >= 1 && signals.shape(0) * sparsity < 1 << 30, "there are too many signals");
}

py::tuple pursue_signals(std::string_view packed, const Array<float>& signals, py::handle threads) {
  const Block block(packed.data(), packed.size());
  check_signals(signals, 1);
  const auto dimensions = static_cast<int>(signals.shape(1));
  const Pursuit pursuit = Pursuit::read(Reader(block), dimensions);
  const py::ssize_t count = signals.shape(0), sparsity = pursuit.sparsity;
  Array<std::int32_t> chosen({count, sparsity});
  Array<float> weights({count, sparsity});
  const SparseCodes codes{
      signals.data(),        count, dimensions, pursuit.sparsity, chosen.mutable_data(),
      weights.mutable_data()};
  const Workers workers = interruptible_workers(threads);
  {
    const py::gil_scoped_release unlocked;
    const auto kernel = RESPECTRA_DISPATCH(pursue_range);
    parallel_for(
        (count + kSignalsPerTask - 1) / kSignalsPerTask, workers, [&](std::int64_t task, int) {
          const std::int64_t begin = task * kSignalsPerTask;
          kernel(pursuit, codes, begin, std::min<std::int64_t>(count, begin + kSignalsPerTask));
        });
  }
  return py::make_tuple(chosen, weights);
}

Array<float> update(Array<float> atoms, const Array<float>& signals, Array<std::int32_t> chosen,
                    Array<float> weights) {
  require(chosen.ndim() == 2 && atoms.ndim() == 2, "atoms and codes must be matrices");
  check_signals(signals, chosen.shape(1));
  require(atoms.shape(1) == signals.shape(1) && atoms.shape(0) < 1 << 30 &&
              chosen.shape(0) == signals.shape(0) && weights.size() == chosen.size(),
          "the atoms, signals and codes do not match");
  const auto count = static_cast<int>(atoms.shape(0));
  require(std::all_of(chosen.data(), chosen.data() + chosen.size(),
                      [&](int atom) { return atom >= 0 && atom < count; }),
          "a code names an atom that is not there");
  const SparseCodes codes{signals.data(),
                          signals.shape(0),
                          static_cast<int>(signals.shape(1)),
                          static_cast<int>(chosen.shape(1)),
                          chosen.mutable_data(),
                          weights.mutable_data()};
  Array<float> misfits(signals.shape(0));
  float *const values = atoms.mutable_data(), *const errors = misfits.mutable_data();
  const Workers workers = interruptible_workers(py::none());
  {
    const py::gil_scoped_release unlocked;
    RESPECTRA_DISPATCH(update_atoms)(values, count, codes, errors, workers);
  }
  return misfits;
}

const Submodule submodule("dictionaries", [](py::module_& module) {
  module.def("pursue", pursue_signals);
  module.def("update_atoms", update, py::arg().noconvert(), py::arg(), py::arg(),
             py::arg().noconvert());
});

}  // namespace
}  // namespace respectra
