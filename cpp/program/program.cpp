#include "program/program.hpp"

namespace respectra {
namespace {

constexpr int kMostStages = 64;
constexpr int kMostOutputs = 4096;
constexpr int kMostRows = 1 << 26;

template <std::size_t Index = 0>
Kind read_kind(const Reader& reader, Stage& stage) {
  using Candidate = std::variant_alternative_t<Index, Kind>;
  const bool named = reader.text("kind") == Candidate::kName;
  if constexpr (Index + 1 < std::variant_size_v<Kind>) {
    if (!named) return read_kind<Index + 1>(reader, stage);
  }
  reader.check(named, "kind", "is unknown to this release");
  return Candidate::read(reader, stage);
}

Step read_step(const Reader& reader, int channels) {
  Stage stage{};
  stage.channels = channels;
  stage.outputs = reader.integer("outputs", 1, kMostOutputs);
  stage.rows = reader.integer("rows", 1, kMostRows);
  stage.previous = reader.integer("previous", 0, kMostOutputs);
  stage.skips = reader.integer("skips", 0, 1);
  const auto brightness = reader.view<float>("brightness");
  reader.check(brightness.size() == 2, "brightness", "is not a range");
  stage.dimmest = brightness[0];
  stage.brightest = brightness[1];
  stage.table = reader.array<float>("table", std::int64_t{stage.mixed_rows()} * stage.stride());
  const Kind kind = read_kind(reader, stage);
  reader.check(stage.sparse || stage.terms == stage.rows, "table", "has the wrong number of rows");
  return {stage, kind};
}

}  // namespace

Program::Program(const Reader& reader) : channels(reader.integer("channels", 1, kMostChannels)) {
  const int count = reader.integer("stages", 1, kMostStages);
  for (int i = 0; i < count; ++i) {
    const Reader within = reader.within(std::to_string(i) + ".");
    const Step step = read_step(within, channels);
    within.check(i == 0 || step.stage.previous == bands(), "previous", "is not the last output");
    steps.push_back(step);
    work += step.stage.work + std::int64_t{step.stage.mixed_terms()} * step.stage.stride();
  }
}

}  // namespace respectra
