#include "bindings/cuda/module.hpp"

#include <algorithm>
#include <string_view>

#include "cuda/predict.hpp"

namespace respectra::cuda {
namespace {

Image image_of(py::handle object, int values) {
  const DeviceArray array(object);
  const std::optional<Element> element = element_named(array.type);
  require(element && !array.shape.empty() && array.shape.back() == values,
          "the arrays do not match the program");
  Image image(array.data, *element, array.strides.back());
  auto addresses = reinterpret_cast<std::intptr_t>(array.data) | array.strides.back();
  for (std::size_t axis = 0; axis + 1 < array.shape.size(); ++axis) {
    image.add_axis(array.shape[axis], array.strides[axis]);
    addresses |= array.strides[axis];
  }
  require(addresses % size_of(*element) == 0,
          "a GPU cannot reach values that are not aligned to their size; pass a copy of the array");
  return image;
}

// runtime/cuda explains mistakes to the user. The checks here keep memory safe.
class Runner {
 public:
  // `copy` is the address of the same bytes on a device, and must outlive every run.
  Runner(std::string_view packed, std::uintptr_t copy)
      : predictor_(Reader(Block(packed.data(), packed.size()), reinterpret_cast<void*>(copy))) {}

  // The most pixels to take at a time, in whole tiles, for about this much scratch.
  int chunk_for(std::int64_t pixels, std::size_t bytes) const {
    const std::size_t fitting = bytes / std::max<std::size_t>(predictor_.bytes_per_pixel(), 1);
    const auto most = std::clamp<std::size_t>(fitting / 32 * 32, 32, kLargestChunk);
    return static_cast<int>(std::clamp<std::int64_t>(pixels, 1, most));
  }

  std::size_t scratch_bytes(int chunk) const {
    require(chunk > 0 && chunk <= kLargestChunk, "the chunk is out of range");
    return predictor_.scratch_bytes(chunk);
  }

  void run(py::handle pixels, py::handle out, bool srgb, float level, py::handle decoding,
           py::handle context, int chunk, py::handle scratch, py::handle stream) const {
    const Program& program = predictor_.program();
    Job job{image_of(pixels, program.channels), image_of(out, program.bands()), srgb, level};
    require(job.pixels.pixels == job.spectra.pixels && job.spectra.element >= Element::float16,
            "out must hold floats for every pixel");
    require(context.is_none() == (program.context() == 0),
            "the context does not match what the program's first stage reads");
    if (program.context()) {
      job.context = values_of<float>(context, 'f', job.pixels.pixels * program.context());
    }
    const Element element = job.pixels.element;
    const float* table = element < Element::float16
                             ? values_of<float>(decoding, 'f', 1 << (8 * size_of(element)))
                             : nullptr;
    std::byte* memory = values_of<std::byte>(scratch, 'B', scratch_bytes(chunk));
    const Queue queue = queue_of(pixels, stream);
    const py::gil_scoped_release unlocked;
    predictor_.run(job, table, chunk, memory, queue);
  }

 private:
  Predictor predictor_;
};

}  // namespace
}  // namespace respectra::cuda

PYBIND11_MODULE(_cuda, module) {
  using namespace respectra::cuda;
  py::class_<Runner>(module, "Runner")
      .def(py::init<std::string_view, std::uintptr_t>())
      .def("chunk_for", &Runner::chunk_for)
      .def("scratch_bytes", &Runner::scratch_bytes)
      .def("run", &Runner::run);
  bind_training(module);
}
