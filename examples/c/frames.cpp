// Raw 8-bit BGRA video in, planes of float32 spectra out: frames MODEL ROWS COLUMNS <in >out
//
// Strides describe both layouts, so nothing is copied. The program's own threads share the model.
#include <respectra/respectra.h>

#include <cstdio>
#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

void check(respectra_status status) {
  if (status != RESPECTRA_OK) throw std::runtime_error(respectra_last_error());
}

auto load(const char* path) {
  respectra_model* model;
  check(respectra_load(path, &model));
  return std::unique_ptr<respectra_model, decltype(&respectra_free)>(model, respectra_free);
}

void convert(const respectra_model* model, std::int64_t rows, std::int64_t columns) {
  const int bands = respectra_bands(model);
  std::vector<std::uint8_t> frame(rows * columns * 4);
  std::vector<float> planes(bands * rows * columns);

  const auto convert_rows = [&](std::int64_t top, std::int64_t bottom) {
    // Red is each pixel's third byte, and the other channels run backwards from it.
    std::uint8_t* red = frame.data() + top * columns * 4 + 2;
    float* first_band = planes.data() + top * columns;
    const std::int64_t height = bottom - top, line = columns * 4, plane = rows * line;
    const respectra_image pixels{red, RESPECTRA_UINT8, height, columns, 3, line, 4, -1};
    const respectra_image out{first_band, RESPECTRA_FLOAT32, height, columns, bands, line, 4,
                              plane};
    const respectra_options options{1, RESPECTRA_SRGB, 0};
    check(respectra_predict(model, &pixels, &out, &options));
  };
  while (std::fread(frame.data(), frame.size(), 1, stdin) == 1) {
    auto upper = std::async(std::launch::async, convert_rows, 0, rows / 2);
    convert_rows(rows / 2, rows);
    upper.get();
    if (std::fwrite(planes.data(), planes.size() * sizeof(float), 1, stdout) != 1) {
      throw std::runtime_error("cannot write the spectra");
    }
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 4) throw std::runtime_error("usage: frames MODEL ROWS COLUMNS <in >out");
  if (respectra_api_version() != RESPECTRA_API_VERSION) throw std::runtime_error("wrong library");
  convert(load(arguments[1]).get(), std::stoi(arguments[2]), std::stoi(arguments[3]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
