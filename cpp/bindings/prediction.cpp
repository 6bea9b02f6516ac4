#include <pybind11/stl.h>

#include <optional>
#include <string_view>

#include "bindings/module.hpp"
#include "cpu/neighbours.hpp"
#include "cpu/predict.hpp"

namespace respectra {
namespace {

// Below this many multiply-adds, a few microseconds, releasing the GIL costs more than it frees.
constexpr std::int64_t kLeastUnlockedWork = 100'000;

std::optional<Element> element_of(const py::array& array) {
  return element_named(array.dtype().char_());
}

Image image_of(const py::array& array) {
  const std::optional<Element> element = element_of(array);
  require(element && array.ndim() > 0, "expected an array of floats, uint8 or uint16");
  const py::ssize_t last = array.ndim() - 1;
  Image image(const_cast<void*>(array.data()), *element, array.strides()[last]);
  image.swapped = array.dtype().byteorder() == '>';
  for (py::ssize_t axis = 0; axis < last; ++axis) {
    image.add_axis(array.shape()[axis], array.strides()[axis]);
  }
  return image;
}

bool ends_in(const py::array& array, py::ssize_t length) {
  return array.ndim() > 0 && array.shape()[array.ndim() - 1] == length;
}

// runtime/cpu.py explains mistakes to the user. The checks here keep memory safe.
class Runner {
 public:
  explicit Runner(std::string_view packed)
      : block_(packed.data(), packed.size()), program_(Reader(block_)) {}

  void run(const py::array& pixels, const py::array& out, py::handle threads, bool srgb,
           float level, const std::optional<Array<float>>& context) const {
    Job job{image_of(pixels), image_of(out), srgb, level, context ? context->data() : nullptr};
    require(ends_in(pixels, program_.channels) && ends_in(out, program_.bands()) &&
                job.pixels.pixels == job.spectra.pixels,
            "the arrays do not match the program");
    require(out.writeable() && out.dtype().kind() == 'f' && !job.spectra.swapped,
            "out must be a writable array of native floats");
    require((context ? context->size() : 0) == job.pixels.pixels * program_.context(),
            "the context does not match what the program's first stage reads");
    launch(job, threads);
  }

  // The commonest call, with nothing to check in Python: linear floats in, and a new float32 array
  // out. Anything else gives None.
  py::object run_plain(py::handle object) const {
    if (Py_TYPE(object.ptr()) != py::detail::npy_api::get().PyArray_Type_) return py::none();
    const auto pixels = py::reinterpret_borrow<py::array>(object);
    if (element_of(pixels) < Element::float16 || !ends_in(pixels, program_.channels) ||
        program_.context()) {
      return py::none();
    }
    std::vector<py::ssize_t> shape(pixels.shape(), pixels.shape() + pixels.ndim());
    shape.back() = program_.bands();
    py::array_t<float> out(std::move(shape));
    launch({image_of(pixels), image_of(out)}, Py_None);
    return out;
  }

 private:
  void launch(const Job& job, py::handle threads) const {
    const Workers workers = interruptible_workers(threads);
    std::optional<py::gil_scoped_release> unlocked;
    if (job.pixels.pixels * program_.work >= kLeastUnlockedWork) unlocked.emplace();
    predict(program_, job, workers);
  }

  Block block_;
  Program program_;
};

template <class T>
void expand_as(const Reader& reader, const py::array& pixels, py::array& out, py::handle threads) {
  const auto expansion = Expansion<T>::read(reader, reader.integer("channels", 1, kMostChannels));
  require(py::isinstance<Array<T>>(pixels) && py::isinstance<Array<T>>(out) && pixels.ndim() == 2 &&
              ends_in(pixels, expansion.channels) &&
              out.size() == pixels.shape(0) * expansion.terms,
          "the arrays do not match the expansion");
  const T* from = static_cast<const T*>(pixels.data());
  T* to = static_cast<T*>(out.mutable_data());
  const Workers workers = interruptible_workers(threads);
  const py::gil_scoped_release unlocked;
  expand_pixels(expansion, from, pixels.shape(0), to, workers);
}

void expand_array(std::string_view packed, const py::array& pixels, py::array out,
                  py::handle threads) {
  const Block block(packed.data(), packed.size());
  (pixels.itemsize() == 8 ? expand_as<double> : expand_as<float>)(Reader(block), pixels, out,
                                                                  threads);
}

// Fills the last values of each pixel of `out`.
template <class In, class Out>
void subtract_neighbours(const Array<In>& image, int halo, Array<Out> out) {
  require(image.ndim() == 3 && out.ndim() == 3 && halo >= 1 && halo <= 2 &&
              image.shape(2) <= kMostChannels,
          "expected an image, and a halo of 1 or 2");
  const PatchShape shape{image.shape(0), image.shape(1), static_cast<int>(image.shape(2)), halo};
  const std::int64_t stride = out.shape(2);
  require(out.shape(0) == shape.rows && out.shape(1) == shape.columns && stride >= shape.values(),
          "out does not match the image");
  Out* to = out.mutable_data() + (stride - shape.values());
  const py::gil_scoped_release unlocked;
  neighbour_differences(image.data(), shape, to, stride);
}

template <class In, class Out>
void bind_neighbours(py::module_& module) {
  module.def("subtract_neighbours", subtract_neighbours<In, Out>, py::arg().noconvert(), py::arg(),
             py::arg().noconvert());
}

const Submodule submodule("prediction", [](py::module_& module) {
  py::class_<Runner>(module, "Runner")
      .def(py::init<std::string_view>())
      .def("run", &Runner::run)
      .def("run_plain", &Runner::run_plain);
  module.def("expand", expand_array);
  bind_neighbours<float, float>(module);
  bind_neighbours<double, float>(module);
  bind_neighbours<double, double>(module);
});

}  // namespace
}  // namespace respectra
