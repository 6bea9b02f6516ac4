#include <algorithm>

#include "bindings/module.hpp"
#include "cpu/intervals.hpp"
#include "cpu/network_training.hpp"
#include "math/stage.hpp"

namespace respectra {
namespace {

constexpr int kMostUnits = 4096, kLargestBatch = 1 << 16;

template <class T>
bool has_shape(const Array<T>& array, py::ssize_t rows, py::ssize_t columns) {
  return array.ndim() == 2 && array.shape(0) == rows && array.shape(1) == columns;
}

std::vector<int> checked_widths(const Array<std::int32_t>& given) {
  const std::vector<int> widths(given.data(), given.data() + given.size());
  require(widths.size() >= 2, "a network needs inputs and a layer");
  for (std::size_t l = 0; l < widths.size(); ++l) {
    const bool aligned = widths[l] % (l ? kUnitAlignment : kSampleAlignment) == 0;
    require(widths[l] > 0 && widths[l] <= kMostUnits && aligned, "a layer has an unusable width");
  }
  return widths;
}

void train(const Array<float>& inputs, const Array<float>& targets, const Array<float>& weights,
           const Array<std::int32_t>& widths, py::array_t<float, py::array::c_style> states,
           const Array<std::int32_t>& order, const Array<float>& rates, int done,
           const Array<float>& decays, py::handle threads) {
  require(order.ndim() == 3 && order.shape(1) == rates.size() && order.shape(2) > 0 &&
              order.shape(2) <= kLargestBatch && order.shape(2) % kSampleAlignment == 0,
          "order must be (networks, steps, batch), with a rate for each step");
  const Lesson first{checked_widths(widths),
                     states.mutable_data(),
                     order.data(),
                     rates.data(),
                     static_cast<int>(order.shape(1)),
                     static_cast<int>(order.shape(2)),
                     done,
                     0};
  const py::ssize_t count = inputs.ndim() ? inputs.shape(0) : 0, networks = order.shape(0);
  require(has_shape(inputs, count, first.widths.front()) &&
              has_shape(targets, count, first.widths.back()) &&
              has_shape(weights, count, first.widths.back()),
          "the examples do not match the widths");
  require(states.size() == networks * 3 * first.parameters() && decays.size() == networks,
          "each network needs a state that matches the widths, and a decay");
  require(std::all_of(order.data(), order.data() + order.size(),
                      [=](std::int32_t pick) { return pick >= 0 && pick < count; }),
          "order names an example that does not exist");

  const Examples examples{inputs.data(), targets.data(), weights.data()};
  const Workers workers = interruptible_workers(threads);
  const py::gil_scoped_release unlocked;
  parallel_for(networks, workers, [&](std::int64_t network, int) {
    Lesson lesson = first;
    lesson.decay = decays.data()[network];
    lesson.state += network * 3 * first.parameters();
    lesson.order += network * first.steps * first.batch;
    RESPECTRA_DISPATCH(train_network)(examples, lesson);
  });
}

py::tuple bound(const Array<float>& pixels, const Array<float>& spectra, const py::object& source,
                float darkest, float saturation, py::handle threads) {
  constexpr std::int64_t kTaskPixels = 1 << 14;
  const auto number = [&](const char* name) { return source.attr(name).cast<float>(); };
  const Array<float> gains(source.attr("gains")), anchors(source.attr("anchors")),
      spreads(source.attr("spreads"));
  require(spreads.ndim() == 2 && spreads.size() > 0 && spectra.ndim() == 2 &&
              gains.size() <= kMostChannels,
          "the intervals are damaged");
  const py::ssize_t count = spectra.shape(0), bands = spreads.shape(1);
  require(has_shape(pixels, count, gains.size()) && has_shape(spectra, count, bands) &&
              has_shape(anchors, spreads.shape(0), gains.size()),
          "the intervals do not match the pixels and spectra");
  const Intervals intervals{static_cast<int>(gains.size()),
                            static_cast<int>(bands),
                            static_cast<int>(anchors.shape(0)),
                            gains.data(),
                            anchors.data(),
                            spreads.data(),
                            number("below"),
                            number("above"),
                            number("mean_share"),
                            number("lowest"),
                            number("reach"),
                            darkest,
                            saturation};
  Array<float> lower({count, bands}), upper({count, bands});
  Array<std::uint8_t> flags(count);
  const Bounded job{pixels.data(), spectra.data(), lower.mutable_data(), upper.mutable_data(),
                    flags.mutable_data()};
  const Workers workers = interruptible_workers(threads);
  {
    const py::gil_scoped_release unlocked;
    parallel_for((count + kTaskPixels - 1) / kTaskPixels, workers, [&](std::int64_t task, int) {
      const std::int64_t end = std::min<std::int64_t>(count, (task + 1) * kTaskPixels);
      RESPECTRA_DISPATCH(bound_spectra)(intervals, job, task * kTaskPixels, end);
    });
  }
  return py::make_tuple(lower, upper, flags);
}

const Submodule submodule("networks", [](py::module_& module) {
  module.def("bound", bound);
  module.def("train", train, py::arg("inputs"), py::arg("targets"), py::arg("weights"),
             py::arg("widths"), py::arg("states").noconvert(), py::arg("order"), py::arg("rates"),
             py::arg("done"), py::arg("decays"), py::arg("threads"));
});

}  // namespace
}  // namespace respectra
