#include "program/reader.hpp"

#include <bit>
#include <cstring>
#include <new>
#include <stdexcept>
#include <string_view>

namespace respectra {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kAlignment = 64;
constexpr std::string_view kMagic = "RESPECTRA-ARRAYS";
constexpr std::uint32_t kVersion = 1;

struct Header {
  char magic[16];
  std::uint32_t version, records;
  char unused[40];
};

struct Record {
  char name[44];
  char type[4];
  std::uint64_t count, offset;
};

}  // namespace

Block::Block(const void* bytes, std::size_t size)
    : data_(static_cast<std::byte*>(::operator new(size, std::align_val_t{kAlignment}))),
      size_(size) {
  if (size) std::memcpy(data_.get(), bytes, size);
}

void Block::Free::operator()(std::byte* data) const {
  ::operator delete(data, std::align_val_t{kAlignment});
}

Reader::Reader(const Block& block, const void* copy)
    : block_(&block), base_(copy ? static_cast<const std::byte*>(copy) : block.data()) {
  check(block.size() >= sizeof(Header), "header", "is missing");
  const auto& header = *reinterpret_cast<const Header*>(block.data());
  check(std::string_view(header.magic, sizeof header.magic) == kMagic, "header", "is not ours");
  check(header.version == kVersion, "header", "is from another release");
  records_ = header.records;
  check(records_ <= (block.size() - sizeof(Header)) / sizeof(Record), "index", "is cut short");
}

Reader Reader::within(const std::string& prefix) const {
  Reader inner = *this;
  inner.prefix_ += prefix;
  return inner;
}

std::span<const std::byte> Reader::find(const std::string& name, char kind,
                                        std::size_t size) const {
  const std::string wanted = prefix_ + name;
  const auto* first = reinterpret_cast<const Record*>(block_->data() + sizeof(Header));
  for (const Record& record : std::span(first, records_)) {
    if (std::string_view(record.name, strnlen(record.name, sizeof record.name)) != wanted) continue;
    check(record.type[0] == kind && record.type[1] == static_cast<char>('0' + size), name,
          "has the wrong type");
    check(record.offset % kAlignment == 0 && record.offset <= block_->size() &&
              record.count <= (block_->size() - record.offset) / size,
          name, "is cut short");
    return {block_->data() + record.offset, static_cast<std::size_t>(record.count * size)};
  }
  check(false, name, "is missing");
  return {};
}

int Reader::integer(const std::string& name, int lowest, int highest) const {
  const auto found = view<std::int32_t>(name);
  check(found.size() == 1 && found[0] >= lowest && found[0] <= highest, name, "is out of range");
  return found[0];
}

float Reader::real(const std::string& name) const {
  const auto found = view<float>(name);
  check(found.size() == 1, name, "is not one number");
  return found[0];
}

std::string Reader::text(const std::string& name) const {
  const auto found = view<std::uint8_t>(name);
  return {found.begin(), found.end()};
}

void Reader::check(bool condition, const std::string& name, const char* fault) const {
  if (!condition) throw std::invalid_argument("damaged model: " + prefix_ + name + " " + fault);
}

}  // namespace respectra
