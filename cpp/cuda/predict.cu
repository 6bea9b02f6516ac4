#include "cuda/predict.hpp"

#include <algorithm>
#include <utility>

#include "cuda/code_space.hpp"
#include "cuda/stage_kernel.cuh"

namespace respectra::cuda {
namespace {

// Enough blocks to fill the largest card twice.
constexpr int kFullGrid = 8192;
constexpr int kLongestRun = 8;
// Past this, shared memory would hold too few warps to keep a multiprocessor busy.
constexpr std::size_t kMostSharedCode = 28 << 10;
constexpr std::size_t kScratchAlignment = 256;

static_assert(sizeof(Staging) + kMostSharedCode <= kMostSharedBytes);
static_assert(sizeof(float) * kPitch * 4 * kMostChannels <= kMostSharedCode, "see kShortCode");

CodeSpace space_for(std::size_t bytes, int pixels) {
  return {bytes, kMostSharedCode, divide_up(pixels, kWarp)};
}

bool is_refined(const Step& step) { return std::holds_alternative<Projection>(step.kind); }

// Offsets into the scratch memory.
struct Layout {
  Layout(const Program& program, int chunk) {
    std::size_t code = 0;
    bool refines = false;
    for (const Step& step : program.steps) {
      previous.push_back(take(sizeof(float) * padded(step.stage.previous) * chunk));
      code = std::max(code, space_for(code_bytes(step.stage), chunk).global_bytes);
      if (!is_refined(step)) continue;
      refines = true;
      code = std::max(code, space_for(exact_code_bytes(step.stage), chunk).global_bytes);
    }
    doubt_count = take(refines * sizeof(unsigned));
    doubts = take(refines * sizeof(int) * chunk);
    codes = take(code);
  }

  std::size_t take(std::size_t bytes) {
    return std::exchange(size, size + divide_up(bytes, kScratchAlignment) * kScratchAlignment);
  }

  std::size_t size = 0, doubt_count, doubts, codes;
  std::vector<std::size_t> previous;
};

std::optional<Horner> read_horner(const Reader& reader, const Step& step) {
  if (reader.view<float>("horner_peaks").empty()) return std::nullopt;
  const auto* projection = std::get_if<Projection>(&step.kind);
  reader.check(projection && projection->single.family == Family::polynomial &&
                   step.stage.channels == 3 && !step.stage.skips,
               "horner", "is not for this stage");
  const int bands = divide_up(step.stage.outputs, kSlab) * kSlab;
  return Horner{projection->single.numbers, reader.array<float>("horner", bands * Horner::kTerms),
                reader.array<float>("horner_peaks", Horner::kTerms)};
}

__global__ void pad_context(const float* context, int values, std::int64_t entries, float* out) {
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < entries; i += step) {
    const int value = static_cast<int>(i % padded(values));
    out[i] = value < values ? context[i / padded(values) * values + value] : 0;
  }
}

template <class Kind>
void launch_stage(const Launcher& launcher, Pass pass, const Kind& kind) {
  const CodeSpace space = space_for(code_bytes(stage_for<Kind>(pass.stage)), pass.count);
  const int tiles = divide_up(pass.count, kWarp);
  pass.run = std::clamp(tiles / kFullGrid, 1, kLongestRun);
  if (space.shared_bytes) pass.codes = nullptr;
  const int blocks = std::min(divide_up(tiles, pass.run), space.blocks);
  launcher.launch(predict_stage<Kind>, {blocks, kWarp, sizeof(Staging) + space.shared_bytes}, pass,
                  kind);
}

void launch_stage(const Launcher& launcher, const Pass& pass, const Route& route) {
  if (route.directions.dimensions == 3) return launch_stage(launcher, pass, GridRoute{route});
  launch_stage(launcher, pass, WarpRoute{route});
}

void launch_stage(const Launcher& launcher, const Pass& pass, const Posterior& posterior) {
  if (posterior.components > SmallPosterior::kMostComponents) {
    return launch_stage<Posterior>(launcher, pass, posterior);
  }
  launch_stage(launcher, pass, SmallPosterior{posterior});
}

void launch_refinement(const Launcher& launcher, Pass pass, const Projection& projection) {
  const CodeSpace space = space_for(exact_code_bytes(pass.stage), pass.count);
  if (space.shared_bytes) pass.codes = nullptr;
  const int blocks = std::min(space.blocks, kFullGrid / 4);
  launcher.launch(predict_exactly, {blocks, kWarp, space.shared_bytes}, pass, projection);
}

void launch_step(const Launcher& launcher, const Pass& pass, const Step& step,
                 const std::optional<Horner>& horner) {
  if (is_refined(step)) launcher.clear(pass.doubts.count, sizeof(unsigned));
  if (horner) {
    launch_stage(launcher, pass, *horner);
  } else {
    std::visit([&](const auto& kind) { launch_stage(launcher, pass, kind); }, step.kind);
  }
  if (is_refined(step)) launch_refinement(launcher, pass, std::get<Projection>(step.kind));
}

Image padded_rows(std::byte* memory, int count, int stride) {
  Image rows(memory, Element::float32, sizeof(float));
  rows.add_axis(count, stride * sizeof(float));
  return rows;
}

}  // namespace

Predictor::Predictor(const Reader& reader) : program_(reader) {
  for (const Step& step : program_.steps) {
    horners_.push_back(read_horner(reader.within(std::to_string(horners_.size()) + "."), step));
  }
}

std::size_t Predictor::bytes_per_pixel() const {
  std::size_t values = std::ranges::any_of(program_.steps, is_refined);
  for (const Step& step : program_.steps) values += padded(step.stage.previous);
  return values * sizeof(float);
}

std::size_t Predictor::scratch_bytes(int chunk) const { return Layout(program_, chunk).size; }

void Predictor::run(const Job& job, const float* decoding, int chunk, std::byte* scratch,
                    const Queue& queue) const {
  const Launcher launcher(queue);
  const Layout layout(program_, chunk);
  const auto previous = [&](std::size_t step) { return scratch + layout.previous[step]; };
  const Doubts doubts{reinterpret_cast<unsigned*>(scratch + layout.doubt_count),
                      reinterpret_cast<int*>(scratch + layout.doubts)};

  for (std::int64_t first = 0; first < job.pixels.pixels; first += chunk) {
    const int count = static_cast<int>(std::min<std::int64_t>(chunk, job.pixels.pixels - first));
    if (const int values = program_.context()) {
      launcher.launch(pad_context, {std::min(divide_up(count, kWarp), kFullGrid), 4 * kWarp},
                      job.context + first * values, values, std::int64_t{count} * padded(values),
                      reinterpret_cast<float*>(previous(0)));
    }
    for (std::size_t i = 0; i < program_.steps.size(); ++i) {
      const Stage& stage = program_.steps[i].stage;
      const bool last = i + 1 == program_.steps.size();
      const Pass pass{
          .stage = stage,
          .pixels = job.pixels,
          .out = last ? job.spectra : padded_rows(previous(i + 1), count, stage.stride()),
          .first = first,
          .first_out = last ? first : 0,
          .count = count,
          .values = last ? stage.outputs : stage.stride(),
          .last = last,
          .srgb = job.srgb,
          .decoding = decoding,
          .level = job.level,
          .previous = reinterpret_cast<const float*>(previous(i)),
          .doubts = doubts,
          .codes = scratch + layout.codes,
          .run = 1};
      launch_step(launcher, pass, program_.steps[i], horners_[i]);
    }
  }
}

}  // namespace respectra::cuda
