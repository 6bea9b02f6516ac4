// The tile loop: read, then code and mix for each stage, then write.
#include "cpu/predict.hpp"

#include <bit>
#include <memory>

#include "cpu/kernels/flush_denormals.hpp"
#include "cpu/kernels/mix_direct.hpp"
#include "cpu/kernels/projection_tile.hpp"
#include "cpu/kernels/refine.hpp"
#include "cpu/kernels/route_tile.hpp"
#include "cpu/kernels/tile_input.hpp"
#include "cpu/kernels/tile_output.hpp"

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

// A linear map has no table to keep in the cache, so its output can have all of a usual L3.
std::int64_t most_cached_bytes(const Step& last) {
  return (std::holds_alternative<Linear>(last.kind) ? 32 : 8) << 20;
}

class TileLoop {
 public:
  TileLoop(const Program& program, const Job& job)
      : program_(program),
        job_(job),
        last_(program.steps.back()),
        workspace_(program, job.level),
        tile_(workspace_.tile),
        reader_(job, program.channels),
        writer_(job.spectra, program.bands(), workspace_.output, most_cached_bytes(last_)),
        refiner_(job),
        // A projection must see its result before that is written.
        direct_mixer_(std::holds_alternative<Projection>(last_.kind)
                          ? nullptr
                          : direct_mixer(last_.stage, writer_.drain.streaming)) {}

  void run(std::int64_t begin, std::int64_t end) {
    for (tile_.first = begin; tile_.first < end; tile_.first += kTile) {
      tile_.count = static_cast<int>(std::min<std::int64_t>(kTile, end - tile_.first));
      const std::uint64_t bad = reader_.read(tile_);
      encode_through_stages();
      write(bad);
    }
    writer_.finish();
  }

 private:
  // Leaves the last stage's code in the tile.
  void encode_through_stages() {
    float* passed = workspace_.between_stages;
    if (const int values = program_.context()) {
      for (int p = 0; p < tile_.count; ++p) {
        std::copy_n(job_.context + (tile_.first + p) * values, values, passed + p * padded(values));
      }
    }
    for (const Step& step : program_.steps) {
      tile_.previous = passed;
      tile_.previous_stride = padded(step.stage.previous);
      passed += kTile * tile_.previous_stride;
      std::visit([&](const auto& kind) { encode_tile(step.stage, kind, tile_); }, step.kind);
      if (&step != &last_) mix_into(step, passed, step.stage.stride());
    }
  }

  void mix_into(const Step& step, float* out, int out_stride) {
    if (const auto* projection = std::get_if<Projection>(&step.kind)) {
      return refiner_.project(step.stage, *projection, tile_, out, out_stride, writer_.drain);
    }
    mix(step.stage, tile_, out, out_stride, writer_.drain);
  }

  void write(std::uint64_t bad) {
    const int bands = last_.stage.outputs;
    if (direct_mixer_ && !bad && writer_.make_way(tile_.first, tile_.count)) {
      const Mixing<float> mixing(last_.stage, last_.stage.table, tile_.weights, tile_.rows, nullptr,
                                 bands);
      return direct_mixer_(mixing, tile_.count, writer_.drain, writer_.spare());
    }
    mix_into(last_, writer_.spectra(), bands);
    for (; bad; bad &= bad - 1) {
      std::fill_n(writer_.spectra() + std::countr_zero(bad) * bands, bands, kNan);
    }
    writer_.write(tile_.first, tile_.count);
  }

  const Program& program_;
  const Job& job_;
  const Step& last_;
  Workspace workspace_;
  Tile& tile_;
  TileReader reader_;
  TileWriter writer_;
  Refiner refiner_;
  DirectMixer direct_mixer_;
};

}  // namespace

template <>
void predict_range<kIsa>(const Program& program, const Job& job, std::int64_t begin,
                         std::int64_t end) {
  [[maybe_unused]] const FlushDenormals flush;
  TileLoop(program, job).run(begin, end);
}

}  // namespace respectra
