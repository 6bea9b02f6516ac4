// What the bindings of `respectra._cuda` share. They take CuPy arrays, and only read their
// attributes: CuPy owns all memory and streams.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstdint>
#include <vector>

#include "cuda/queue.hpp"

namespace respectra::cuda {

namespace py = pybind11;

inline void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

struct DeviceArray {
  explicit DeviceArray(py::handle array)
      : data(reinterpret_cast<std::byte*>(array.attr("data").attr("ptr").cast<std::uintptr_t>())),
        type(array.attr("dtype").attr("char").cast<char>()),
        size(array.attr("size").cast<std::int64_t>()),
        shape(array.attr("shape").cast<std::vector<std::int64_t>>()),
        strides(array.attr("strides").cast<std::vector<std::int64_t>>()) {}

  std::byte* data;
  char type;
  std::int64_t size;
  std::vector<std::int64_t> shape, strides;
};

// The start of a C-ordered array of exactly `count` values, of the type NumPy calls `type`.
template <class T>
T* values_of(py::handle array, char type, std::int64_t count) {
  const DeviceArray values(array);
  require(values.type == type && values.size == count &&
              array.attr("flags").attr("c_contiguous").cast<bool>(),
          "an array does not have the type, size and order that its kernel needs");
  return reinterpret_cast<T*>(values.data);
}

// A CuPy stream, on the device that holds `array`.
inline Queue queue_of(py::handle array, py::handle stream) {
  return {array.attr("device").attr("id").cast<int>(),
          reinterpret_cast<void*>(stream.attr("ptr").cast<std::uintptr_t>())};
}

void bind_training(py::module_& module);

}  // namespace respectra::cuda
