#include "bindings/module.hpp"

#include <pybind11/stl.h>

#include <algorithm>
#include <vector>

#include "cpu/dispatch.hpp"

namespace respectra {
namespace {

constexpr py::ssize_t kMostThreads = 1024;

auto& submodules() {
  static std::vector<std::pair<const char*, void (*)(py::module_&)>> all;
  return all;
}

void raise_pending_signals() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

Submodule::Submodule(const char* name, void (*define)(py::module_&)) {
  submodules().emplace_back(name, define);
}

Workers interruptible_workers(py::handle threads) {
  if (threads.is_none()) return {0, raise_pending_signals};
  const py::ssize_t count =
      PyIndex_Check(threads.ptr()) ? PyNumber_AsSsize_t(threads.ptr(), nullptr) : 0;
  if (count < 0) PyErr_Clear();
  require(count > 0, "threads must be a positive integer, or None for all cores");
  return {static_cast<int>(std::min(count, kMostThreads)), raise_pending_signals};
}

}  // namespace respectra

PYBIND11_MODULE(_core, module) {
  using namespace respectra;
  module.def("instruction_set", [] { return isa_name(active_isa()); });
  module.def("instruction_sets", supported_isa_names);
  module.def("set_instruction_set", force_isa, py::arg("name"));
  module.def(
      "thread_count",
      [](py::handle threads) { return interruptible_workers(threads).count_for(kMostThreads); },
      py::arg("threads") = py::none());
  for (const auto& [name, define] : submodules()) {
    py::module_ submodule = module.def_submodule(name);
    define(submodule);
  }
}
