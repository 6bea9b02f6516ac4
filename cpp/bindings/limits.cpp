#include "cpu/limits.hpp"

#include "bindings/module.hpp"

namespace respectra {
namespace {

constexpr std::int64_t kLeastBytes = 1 << 20;
constexpr std::int64_t kLeastMultiplyAdds = 1 << 22;

// Gives each thread one equal share of [0, total), unless that would be less than `least`.
template <class Body>
void share(std::int64_t total, std::int64_t least, py::handle threads, Body body) {
  const Workers workers = interruptible_workers(threads);
  const int shares = workers.count_for(total / least);
  const py::gil_scoped_release unlocked;
  parallel_for(shares, workers, [&](std::int64_t part, int) {
    body(total * part / shares, total * (part + 1) / shares);
  });
}

template <class Byte>
void sweep(const py::array& array, Byte* bytes, py::handle threads, void (*kernel)(Byte*, Byte*)) {
  require(array.flags() & py::array::c_style, "the array must be contiguous");
  share(array.nbytes(), kLeastBytes, threads,
        [=](std::int64_t begin, std::int64_t end) { kernel(bytes + begin, bytes + end); });
}

const Submodule submodule("limits", [](py::module_& module) {
  module.def("fill", [](py::array out, py::handle threads) {
    sweep(out, static_cast<std::byte*>(out.mutable_data()), threads,
          RESPECTRA_DISPATCH(fill_lines));
  });
  module.def("read", [](const py::array& array, py::handle threads) {
    sweep(array, static_cast<const std::byte*>(array.data()), threads,
          RESPECTRA_DISPATCH(read_lines));
  });
  module.def("multiply_adds", [](std::int64_t count, py::handle threads) {
    share(count, kLeastMultiplyAdds, threads, [](std::int64_t begin, std::int64_t end) {
      RESPECTRA_DISPATCH(spend_multiply_adds)(end - begin);
    });
  });
});

}  // namespace
}  // namespace respectra
