// Checking a caller's images, and handing them to the kernels.
#include "cpu/predict.hpp"

#include "c_api/model.hpp"
#include "c_api/status.hpp"

namespace respectra {
namespace {

static_assert(static_cast<int>(Element::float64) == RESPECTRA_FLOAT64 - RESPECTRA_UINT8);

// No address space is as wide, so sums of a few such spans cannot overflow.
constexpr std::int64_t kMostSpan = std::int64_t{1} << 56;

bool is_known(std::int32_t type) { return type >= RESPECTRA_UINT8 && type <= RESPECTRA_FLOAT64; }
Element element_of(std::int32_t type) { return Element{type - RESPECTRA_UINT8}; }

std::int64_t product(std::int64_t a, std::int64_t b) {
  std::int64_t result;
  expect(!__builtin_mul_overflow(a, b, &result) && result > -kMostSpan && result < kMostSpan,
         "an image's size or strides are larger than any memory");
  return result;
}

struct Extent {
  std::uintptr_t begin, end;
};

Extent extent_of(const respectra_image& image) {
  expect(image.data, "an image's data is null");
  const auto first = reinterpret_cast<std::uintptr_t>(image.data);
  Extent extent{first, first + size_of(element_of(image.type))};
  for (const std::int64_t span :
       {product(image.rows - 1, image.row_stride), product(image.columns - 1, image.column_stride),
        product(image.depth - 1, image.depth_stride)}) {
    (span < 0 ? extent.begin : extent.end) += span;
  }
  return extent;
}

std::string shape_of(const respectra_image& image) {
  return std::to_string(image.rows) + " x " + std::to_string(image.columns) + " x " +
         std::to_string(image.depth);
}

void check_shapes(const Program& program, const respectra_image& pixels,
                  const respectra_image& spectra) {
  expect(is_known(pixels.type), "the pixels' type is not one of the RESPECTRA_ element types");
  expect(is_known(spectra.type) && spectra.type >= RESPECTRA_FLOAT16,
         "the spectra's type must be RESPECTRA_FLOAT32, RESPECTRA_FLOAT64 or RESPECTRA_FLOAT16");
  if (pixels.rows < 0 || pixels.columns < 0 || pixels.rows != spectra.rows ||
      pixels.columns != spectra.columns || pixels.depth != program.channels ||
      spectra.depth != program.bands()) {
    throw Failure(RESPECTRA_WRONG_SHAPE, "the model takes " + std::to_string(program.channels) +
                                             " channels to " + std::to_string(program.bands()) +
                                             " bands, but the pixels are " + shape_of(pixels) +
                                             " and the spectra " + shape_of(spectra));
  }
}

bool decodes_srgb(const respectra_model& model, std::int32_t type, std::int32_t encoding) {
  expect(encoding >= RESPECTRA_DEFAULT_ENCODING && encoding <= RESPECTRA_SRGB,
         "the encoding must be RESPECTRA_DEFAULT_ENCODING, RESPECTRA_LINEAR or RESPECTRA_SRGB");
  if (encoding != RESPECTRA_DEFAULT_ENCODING) return encoding == RESPECTRA_SRGB;
  const bool integers = type < RESPECTRA_FLOAT16;
  expect(!integers || model.srgb,
         "integer pixels may be gamma-encoded or linear, and this is not an sRGB model; set the "
         "encoding to RESPECTRA_SRGB or RESPECTRA_LINEAR",
         RESPECTRA_NEEDS_ENCODING);
  return integers;
}

float level_for(const respectra_model& model, float level) {
  if (!model.needs_level) return 1;
  expect(level > 0 && level < kInfinity,
         "this model needs the image's level; set it to a positive, finite number",
         RESPECTRA_NEEDS_LEVEL);
  return level;
}

Image image_of(const respectra_image& view) {
  Image image(view.data, element_of(view.type), view.depth_stride);
  image.add_axis(view.rows, view.row_stride);
  image.add_axis(view.columns, view.column_stride);
  return image;
}

// Whether this thread is working through a large output piece by piece, a row to a call, say. Such
// pieces would each fit the cache, but reading the lines they replace would double the traffic.
bool continues_long_run(Extent written) {
  constexpr std::uintptr_t kLeastPiece = 8 << 10, kLeastRun = 1 << 20;
  if (written.end - written.begin < kLeastPiece) return false;
  static thread_local Extent run{};
  run = {written.begin == run.end ? run.begin : written.begin, written.end};
  return written.begin - run.begin >= kLeastRun;
}

void run(const respectra_model& model, const respectra_image& pixels,
         const respectra_image& spectra, const respectra_options& options) {
  check_shapes(model.program, pixels, spectra);
  expect(options.threads >= 0, "threads must be positive, or 0 for the default");
  const bool srgb = decodes_srgb(model, pixels.type, options.encoding);
  const float level = level_for(model, options.level);
  if (product(pixels.rows, pixels.columns) == 0) return;
  const Extent read = extent_of(pixels), written = extent_of(spectra);
  expect(read.end <= written.begin || written.end <= read.begin,
         "the spectra overlap the pixels, which they would overwrite; give them their own memory",
         RESPECTRA_OVERLAP);
  Job job{image_of(pixels), image_of(spectra), srgb, level};
  job.spectra.part_of_more = continues_long_run(written);
  predict(model.program, job, {options.threads, nullptr});
}

}  // namespace
}  // namespace respectra

using namespace respectra;

respectra_image respectra_packed(const void* data, int32_t type, int64_t rows, int64_t columns,
                                 int64_t depth) {
  // Unsigned, so that absurd sizes wrap, to be refused by `respectra_predict`.
  const std::uint64_t size = is_known(type) ? size_of(element_of(type)) : 0;
  return {.data = const_cast<void*>(data),
          .type = type,
          .rows = rows,
          .columns = columns,
          .depth = depth,
          .row_stride = static_cast<int64_t>(size * depth * columns),
          .column_stride = static_cast<int64_t>(size * depth),
          .depth_stride = static_cast<int64_t>(size)};
}

respectra_status respectra_predict(const respectra_model* model, const respectra_image* pixels,
                                   const respectra_image* spectra,
                                   const respectra_options* options) {
  return status_of([&] {
    expect(model && pixels && spectra, "the model, the pixels or the spectra are null");
    run(*model, *pixels, *spectra, options ? *options : respectra_options{});
  });
}
