// A packed list of protobuf's varints, read at any place without decoding what comes before. The rope tables of a
// context of 128k are such lists, of six million numbers each, and a few thousand of those are wanted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace surefoot::onnx {

class VarintList {
 public:
  // `bytes` must outlive this.
  explicit VarintList(std::string_view bytes);

  [[nodiscard]] uint64_t size() const { return counts_.back(); }
  // They must be among those that it has. Empty if one of them is too long to be a varint.
  [[nodiscard]] std::optional<std::vector<uint64_t>> read(uint64_t first, size_t count) const;

 private:
  std::string_view bytes_;
  std::vector<uint64_t> counts_;  // Of the numbers that end before each block of bytes, and then of all.
};

}  // namespace surefoot::onnx
