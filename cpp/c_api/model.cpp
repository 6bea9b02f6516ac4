#include "c_api/model.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>

#include "c_api/status.hpp"

namespace respectra {
namespace {

constexpr int kExportVersion = 1;
// Eight times the largest lattice of 31 bands.
constexpr std::uintmax_t kMostFileBytes = std::uintmax_t{4} << 30;

// RFC 1950, section 8.2. The 64-bit sums cannot overflow within a run.
std::uint32_t adler32(const std::byte* data, std::size_t size) {
  constexpr std::size_t kModulus = 65521, kRun = 1 << 20;
  std::uint64_t low = 1, high = 0;
  for (std::size_t start = 0; start < size; start += kRun, low %= kModulus, high %= kModulus) {
    for (std::size_t at = start; at < std::min(size, start + kRun); ++at) {
      high += low += std::to_integer<unsigned>(data[at]);
    }
  }
  return static_cast<std::uint32_t>(high << 16 | low);
}

Reader checked_reader(const Block& block) {
  const Reader reader(block);
  std::uint32_t stored;
  const std::size_t body = block.size() - sizeof stored;
  std::memcpy(&stored, block.data() + body, sizeof stored);
  reader.check(stored == adler32(block.data(), body), "checksum", "is wrong");
  const int version = reader.integer("export_version", 1, std::numeric_limits<int>::max());
  if (version != kExportVersion) {
    throw Failure(RESPECTRA_UNSUPPORTED_MODEL,
                  "the model is in export format " + std::to_string(version) +
                      ", which respectra " RESPECTRA_VERSION
                      " does not read; update the library, or export it with this release");
  }
  return reader;
}

std::vector<char> read_file(const std::string& path) {
  const auto unreadable = [&](const std::string& cause) {
    return Failure(RESPECTRA_UNREADABLE_FILE, "cannot read " + path + ": " + cause);
  };
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw unreadable(error.message());
  if (size > kMostFileBytes) throw unreadable("it is past the limit of 4 GiB for a model");
  std::vector<char> bytes(size);
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), size)) {
    throw unreadable(std::generic_category().message(errno));
  }
  return bytes;
}

respectra_model* new_model(const void* bytes, std::size_t size) {
  try {
    return new respectra_model(Block(bytes, size));
  } catch (const std::invalid_argument& error) {
    throw Failure(RESPECTRA_DAMAGED_MODEL,
                  std::string(error.what()) +
                      "; write the file with respectra.export (what `save` writes is for Python)");
  }
}

}  // namespace
}  // namespace respectra

using namespace respectra;

respectra_model::respectra_model(Block bytes)
    : block(std::move(bytes)),
      reader(checked_reader(block)),
      program(reader),
      wavelengths(reader.view<double>("wavelengths")),
      quantity(reader.text("quantity")),
      srgb(reader.integer("srgb", 0, 1)),
      needs_level(reader.integer("needs_level", 0, 1)) {
  reader.check(wavelengths.empty() || std::ssize(wavelengths) == program.bands(), "wavelengths",
               "has the wrong length");
  reader.check(program.context() == 0, "0.previous", "asks for more than the pixel");
}

respectra_status respectra_load(const char* path, respectra_model** model) {
  if (model) *model = nullptr;
  return status_of([&] {
    expect(path && model, "the path, or the place for the model, is null");
    const std::vector<char> bytes = read_file(path);
    *model = new_model(bytes.data(), bytes.size());
  });
}

respectra_status respectra_load_bytes(const void* bytes, size_t size, respectra_model** model) {
  if (model) *model = nullptr;
  return status_of([&] {
    expect(bytes && model, "the bytes, or the place for the model, are null");
    *model = new_model(bytes, size);
  });
}

void respectra_free(respectra_model* model) { delete model; }

int respectra_channels(const respectra_model* model) { return model ? model->program.channels : 0; }
int respectra_bands(const respectra_model* model) { return model ? model->program.bands() : 0; }
int respectra_takes_srgb(const respectra_model* model) { return model && model->srgb; }
int respectra_needs_level(const respectra_model* model) { return model && model->needs_level; }

const double* respectra_wavelengths(const respectra_model* model) {
  return model && !model->wavelengths.empty() ? model->wavelengths.data() : nullptr;
}

const char* respectra_quantity(const respectra_model* model) {
  return model ? model->quantity.c_str() : nullptr;
}
