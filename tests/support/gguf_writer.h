// Writes GGUF files for tests and benchmarks. It checks nothing, so that tests can write bad files too.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace surefoot::test {

// The bytes of a number, as both GGUF and safetensors store it.
template <typename Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

class GgufWriter {
 public:
  static constexpr size_t kAlignment = 32;

  // Sets or replaces a key. `value` is a bool, a string, a number of the width to store, or a std::vector of one of
  // those or of further vectors.
  template <typename Value>
  GgufWriter& set(std::string_view key, const Value& value) {
    return set_encoded(key, bytes_of(type_of<Value>()) + encode(value));
  }
  // The same from a type number and a value that are encoded already.
  GgufWriter& set_encoded(std::string_view key, std::string encoded);
  GgufWriter& erase(std::string_view key);

  // `shape` is outermost first, and `type` is GGUF's number: static_cast<uint32_t>(Format).
  GgufWriter& add_tensor(std::string_view name, std::vector<uint64_t> shape, uint32_t type,
                         std::span<const std::byte> data);
  // An F32 tensor.
  GgufWriter& add_tensor(std::string_view name, std::vector<uint64_t> shape, std::span<const float> weights);
  // For a file too large to hold: the caller writes header(), and then each tensor, padded to the alignment.
  GgufWriter& declare_tensor(std::string_view name, std::vector<uint64_t> shape, uint32_t type, uint64_t size);

  // The whole file, which ends with the last tensor's last byte. `alignment` must agree with "general.alignment".
  [[nodiscard]] std::string bytes(uint32_t version = 3, size_t alignment = kAlignment) const;
  [[nodiscard]] std::string header(uint32_t version = 3, size_t alignment = kAlignment) const;

 private:
  struct Entry {
    std::string name;
    std::vector<uint64_t> shape;
    uint32_t type;
    uint64_t size;
    std::string data;
  };

  template <typename Value>
  static constexpr uint32_t type_of() {
    if constexpr (std::is_same_v<Value, bool>) {
      return 7;
    } else if constexpr (std::is_floating_point_v<Value>) {
      return sizeof(Value) == 4 ? 6 : 12;
    } else if constexpr (std::is_integral_v<Value>) {
      // The unsigned types of 1, 2, 4 and 8 bytes are 0, 2, 4 and 10, and each signed one follows its twin.
      return (sizeof(Value) == 8 ? 10 : sizeof(Value) / 2 * 2) + (std::is_signed_v<Value> ? 1 : 0);
    } else {
      return std::is_convertible_v<const Value&, std::string_view> ? 8 : 9;
    }
  }

  template <typename Value>
  static std::string encode(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      return bytes_of(value);
    } else if constexpr (std::is_convertible_v<const Value&, std::string_view>) {
      return bytes_of<uint64_t>(std::string_view(value).size()).append(value);
    } else {
      using Element = typename Value::value_type;
      std::string encoded = bytes_of(type_of<Element>()) + bytes_of<uint64_t>(value.size());
      for (const Element& element : value) encoded += encode(element);
      return encoded;
    }
  }

  std::vector<std::pair<std::string, std::string>> metadata_;
  std::vector<Entry> tensors_;
};

}  // namespace surefoot::test
