// The tile loop: read, then code and mix for each stage, then write.
#include "cpu/predict.hpp"

#include <bit>
#include <memory>

#include "cpu/kernels/flush_denormals.hpp"
#include "cpu/kernels/mix.hpp"
#include "cpu/kernels/refine.hpp"
#include "cpu/kernels/tile_input.hpp"
#include "cpu/kernels/tile_output.hpp"
#if __has_include("cpu/kernels/route_tile.hpp")
#include "cpu/kernels/route_tile.hpp"
#endif
#if __has_include("cpu/kernels/pursuit_tile.hpp")
#include "cpu/kernels/pursuit_tile.hpp"
#endif
#if __has_include("cpu/kernels/network_tile.hpp")
#include "cpu/kernels/network_tile.hpp"
#endif
#if __has_include("cpu/kernels/correction_tile.hpp")
#include "cpu/kernels/correction_tile.hpp"
#endif
#if __has_include("cpu/kernels/local_code_tile.hpp")
#include "cpu/kernels/local_code_tile.hpp"
#endif

namespace respectra {
namespace {

// One allocation, carved into a tile's buffers. Its size depends on the program alone.
class Workspace {
 public:
  Workspace(const Program& program, float level) {
    std::size_t slots = 0, rows = 0, passed = 0;
    for (const auto& [stage, kind] : program.steps) {
      slots = std::max<std::size_t>(slots, stage.weight_slots());
      if (stage.sparse) rows = std::max<std::size_t>(rows, stage.mixed_terms());
      passed += padded(stage.previous);
    }
    const std::size_t output_bytes = TileWriter::scratch_bytes(program.bands());
    std::size_t space =
        output_bytes + (program.channels + slots + rows + passed) * kTile * sizeof(float) + kLine;
    memory_.reset(new std::byte[space]);
    void* aligned = memory_.get();
    output = static_cast<std::byte*>(std::align(kLine, space - kLine, aligned, space));
    between_stages = reinterpret_cast<float*>(output + output_bytes);
    // Mixing need not reach the end of a padded row, and the next stage expects zeros there.
    std::fill_n(between_stages, passed * kTile, 0.0f);
    tile.channels = between_stages + passed * kTile;
    tile.weights = tile.channels + program.channels * kTile;
    tile.rows = reinterpret_cast<std::int32_t*>(tile.weights + slots * kTile);
    tile.level = level;
  }

  Tile tile{};
  std::byte* output;
  // Each stage's `previous` in turn.
  float* between_stages;

 private:
  std::unique_ptr<std::byte[]> memory_;
};

void read_context(const float* context, int values, int count, float* rows) {
  for (int p = 0; p < count; ++p)
    std::copy_n(context + p * values, values, rows + p * padded(values));
}

}  // namespace

template <>
void predict_range<kIsa>(const Program& program, const Job& job, std::int64_t begin,
                         std::int64_t end) {
  [[maybe_unused]] const FlushDenormals flush;
  const int bands = program.bands(), context = program.context();
  Workspace workspace(program, job.level);
  Tile& tile = workspace.tile;
  const TileReader reader(job, program.channels);
  TileWriter writer(job.spectra, bands, workspace.output);
  Refiner refiner;

  for (std::int64_t first = begin; first < end; first += kTile) {
    tile.count = static_cast<int>(std::min<std::int64_t>(kTile, end - first));
    std::uint64_t bad = reader.read(first, tile);
    float* passed = workspace.between_stages;
    if (context) read_context(job.context + first * context, context, tile.count, passed);

    for (const Step& step : program.steps) {
      const Stage& stage = step.stage;
      tile.previous = passed;
      tile.previous_stride = padded(stage.previous);
      passed += kTile * tile.previous_stride;
      const bool last = &step == &program.steps.back();
      float* out = last ? writer.spectra() : passed;
      const int out_stride = last ? bands : stage.stride();

      std::visit([&](const auto& kind) { encode_tile(stage, kind, tile); }, step.kind);
      mix(stage, tile, out, out_stride, writer.drain);
      if (const auto* projection = std::get_if<Projection>(&step.kind)) {
        refiner.refine(stage, *projection, tile, out, out_stride);
      }
    }

    for (; bad; bad &= bad - 1)
      std::fill_n(writer.spectra() + std::countr_zero(bad) * bands, bands, kNan);
    writer.write(first, tile.count);
  }
  writer.finish();
}

}  // namespace respectra
