// What every binding file shares. Each one fills its own submodule of `respectra._core`.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "cpu/threads.hpp"

namespace respectra {

namespace py = pybind11;

// A C-ordered array of T; other arrays are converted on the way in.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

// Declare one at namespace scope to add `respectra._core.<name>`.
struct Submodule {
  Submodule(const char* name, void (*define)(py::module_&));
};

// Workers that stop on Ctrl-C, for use while the GIL is released. `threads` is None or positive.
Workers interruptible_workers(py::handle threads);

// Raises ValueError unless `condition` holds.
inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

}  // namespace respectra
