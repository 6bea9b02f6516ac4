// Named arrays in one block of bytes, as python/respectra/runtime/packing.py writes them.
//
// The bytes may come from a damaged file, so every read states what it expects, and throws
// std::invalid_argument if that is not what is there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

namespace respectra {

// An owned copy of a block, aligned to a cache line.
class Block {
 public:
  Block(const void* bytes, std::size_t size);
  const std::byte* data() const { return data_.get(); }
  std::size_t size() const { return size_; }

 private:
  struct Free {
    void operator()(std::byte* data) const;
  };
  std::unique_ptr<std::byte, Free> data_;
  std::size_t size_;
};

class Reader {
 public:
  // `array` and `indices` return pointers into `copy` if given: the same block, on a GPU.
  explicit Reader(const Block& block, const void* copy = nullptr);

  // The entries whose names start with `prefix`.
  Reader within(const std::string& prefix) const;

  // An array of any length, to read here and now.
  template <class T>
  std::span<const T> view(const std::string& name) const {
    constexpr char kind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
    const std::span<const std::byte> bytes = find(name, kind, sizeof(T));
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  // An array of this length, for the kernels to read.
  template <class T>
  const T* array(const std::string& name, std::int64_t count) const {
    const std::span<const T> found = view<T>(name);
    check(static_cast<std::int64_t>(found.size()) == count, name, "has the wrong length");
    const auto offset = reinterpret_cast<const std::byte*>(found.data()) - block_->data();
    return reinterpret_cast<const T*>(base_ + offset);
  }

  // The same, with every value in [0, limit).
  template <class T = std::int32_t>
  const T* indices(const std::string& name, std::int64_t count, std::int64_t limit) const {
    bool within_limit = true;
    for (const std::int64_t index : view<T>(name)) within_limit &= index >= 0 && index < limit;
    check(within_limit, name, "holds an index out of range");
    return array<T>(name, count);
  }

  int integer(const std::string& name, int lowest, int highest) const;
  float real(const std::string& name) const;
  std::string text(const std::string& name) const;

  void check(bool condition, const std::string& name, const char* fault) const;

 private:
  std::span<const std::byte> find(const std::string& name, char kind, std::size_t size) const;

  const Block* block_;
  const std::byte* base_;
  std::uint32_t records_;
  std::string prefix_;
};

}  // namespace respectra
