// Runs every method's program from the blocks that write_blocks.py leaves in RESPECTRA_BLOCKS.
#include <doctest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>

#include "cpu/predict.hpp"

using namespace respectra;

namespace {

template <class Test>
void for_each_block_and_instruction_set(Test test) {
  const char* folder = std::getenv("RESPECTRA_BLOCKS");
  REQUIRE_MESSAGE(folder, "set RESPECTRA_BLOCKS to the output of write_blocks.py");
  REQUIRE(!std::filesystem::is_empty(folder));
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::string bytes(entry.file_size(), 0);
    std::ifstream(entry.path(), std::ios::binary).read(bytes.data(), bytes.size());
    for (const std::string& name : supported_isa_names()) {
      INFO(entry.path().stem().string(), " on ", name);
      force_isa(name);
      test(bytes);
    }
  }
}

std::vector<float> run(const Program& program, std::vector<float> pixels, int threads,
                       bool planar = false) {
  const std::int64_t count = pixels.size() / program.channels, bands = program.bands();
  std::vector<float> spectra(count * bands);
  Job job{Image(pixels.data(), Element::float32, 4),
          Image(spectra.data(), Element::float32, planar ? 4 * count : 4)};
  job.pixels.add_axis(count, 4 * program.channels);
  job.spectra.add_axis(count, planar ? 4 : 4 * bands);
  predict(program, job, {threads, {}});
  if (!planar) return spectra;
  std::vector<float> interleaved(spectra.size());
  for (std::int64_t i = 0; i < count * bands; ++i)
    interleaved[i] = spectra[i % bands * count + i / bands];
  return interleaved;
}

std::vector<float> repeated(std::span<const float> values, int times) {
  std::vector<float> all;
  while (times--) all.insert(all.end(), values.begin(), values.end());
  return all;
}

std::vector<float> any_bit_patterns(int count) {
  std::mt19937 random(0);
  std::vector<float> values(count);
  for (float& value : values) value = reinterpret<float>(static_cast<std::uint32_t>(random()));
  return values;
}

}  // namespace

TEST_CASE("programs agree with the float64 reference, in the same bits however they run") {
  for_each_block_and_instruction_set([](const std::string& bytes) {
    const Block block(bytes.data(), bytes.size());
    const Reader reader(block);
    const Program program(reader);
    const auto pixels = reader.view<float>("test.pixels");
    const auto expected = reader.view<double>("test.spectra");
    const std::vector<float> spectra = run(program, repeated(pixels, 1), 1);
    const std::size_t bands = program.bands(), count = expected.size() / bands;
    std::size_t wrong = 0;
    for (std::size_t first = 0; first < expected.size(); first += bands) {
      double peak = 0;
      bool close = true;
      for (const double value : expected.subspan(first, bands))
        peak = std::max(peak, std::abs(value));
      for (std::size_t i = first; i < first + bands; ++i)
        close &= std::abs(spectra[i] - expected[i]) <= 1e-4 * peak;
      wrong += !close;
    }
    CHECK(wrong <= reader.real("test.ties") * count);
    // Enough work for several tasks.
    const int times = static_cast<int>(10'000'000 / (count * (program.work + 8 * bands))) + 2;
    CHECK(run(program, repeated(pixels, times), 3) == repeated(spectra, times));
    CHECK(run(program, repeated(pixels, 1), 1, true) == spectra);
  });
}

TEST_CASE("no pixel reads outside a table") {
  for_each_block_and_instruction_set([](const std::string& bytes) {
    const Block block(bytes.data(), bytes.size());
    const Program program{Reader(block)};
    std::vector<float> pixels = any_bit_patterns(500 * program.channels);
    pixels[0] = kInfinity;
    CHECK(std::isnan(run(program, pixels, 1)[0]));
  });
}

TEST_CASE("a damaged block is refused, or runs within its arrays") {
  int refused = 0;
  std::mt19937 random(0);
  for_each_block_and_instruction_set([&](const std::string& bytes) {
    for (int trial = 0; trial < 30; ++trial) {
      // Scalars and the index sit at the start of cache lines.
      std::string damaged = bytes;
      const std::size_t lines = std::min<std::size_t>(bytes.size() / 64, trial % 2 ? 100 : 1 << 30);
      damaged[random() % lines * 64 + (trial % 3 ? 0 : random() % 64)] ^=
          static_cast<char>(1 << random() % 8);
      try {
        const Block block(damaged.data(), damaged.size());
        const Program program{Reader(block)};
        if (!program.context()) run(program, std::vector<float>(50 * program.channels, 0.3f), 1);
      } catch (const std::invalid_argument&) {
        ++refused;
      }
    }
  });
  CHECK(refused > 0);
}
