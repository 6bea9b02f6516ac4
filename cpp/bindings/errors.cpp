#include "cpu/errors.hpp"

#include "bindings/module.hpp"

namespace respectra {
namespace {

// The kernels count a few hundred pixels' bands in float32, which is exact up to here.
constexpr py::ssize_t kMostBands = 1 << 16;

template <class T>
using Exactly = py::array_t<T, py::array::c_style>;

// `requests` maps each metric's number to the array for its map, or to None.
template <class T>
py::dict compare_arrays(const Exactly<T>& truth, const Exactly<T>& estimate, py::handle mask,
                        const py::dict& requests, py::handle threads) {
  require(truth.ndim() == 2 && estimate.ndim() == 2 && truth.shape(0) == estimate.shape(0) &&
              truth.shape(1) == estimate.shape(1),
          "truth and estimate must both be (pixels, bands)");
  require(truth.shape(1) >= 1 && truth.shape(1) <= kMostBands,
          "spectra must have 1 to 65,536 bands on their last axis");
  Comparison<T> job{truth.data(),
                    estimate.data(),
                    nullptr,
                    truth.shape(0),
                    static_cast<int>(truth.shape(1)),
                    {},
                    {}};
  const auto per_pixel = [&]<class Element>(py::handle object, Element) {
    require(py::isinstance<Exactly<Element>>(object), "a mask or map has the wrong type");
    auto array = py::reinterpret_borrow<Exactly<Element>>(object);
    require(array.size() == job.pixels, "a mask or map needs one value for each pixel");
    return array;
  };
  if (!mask.is_none()) job.mask = per_pixel(mask, bool{}).data();
  for (const auto& [key, map] : requests) {
    const int metric = py::cast<int>(key);
    require(metric >= 0 && metric < kMetrics, "unknown metric");
    job.wanted[metric] = true;
    if (!map.is_none()) job.maps[metric] = per_pixel(map, T{}).mutable_data();
  }

  const Workers workers = interruptible_workers(threads);
  const Totals totals = [&] {
    const py::gil_scoped_release unlocked;
    return compare(job, workers);
  }();
  py::dict answer;
  for (const auto& [key, map] : requests) {
    const Total& total = totals[py::cast<int>(key)];
    answer[key] = py::make_tuple(total.sum, total.count);
  }
  return answer;
}

const Submodule submodule("errors", [](py::module_& module) {
  module.def("compare_floats", compare_arrays<float>);
  module.def("compare_doubles", compare_arrays<double>);
});

}  // namespace
}  // namespace respectra
