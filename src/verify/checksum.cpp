#include "verify/checksum.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/formatted.h"
#include "quant/weight_reader.h"

namespace surefoot::verification {
namespace {

// Table k gives the remainder of a byte that is followed by k zeros, so that eight bytes can be taken at once.
constexpr auto kRemainders = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ ((remainder & 1) * 0xEDB88320U);
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

uint32_t crc32(std::span<const std::byte> bytes, uint32_t before) {
  uint32_t remainder = ~before;
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    const uint64_t carried = std::exchange(remainder, 0);
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) {
      remainder ^= kRemainders[7 - i][static_cast<uint8_t>(bytes[i]) ^ static_cast<uint8_t>(carried >> (8 * i))];
    }
  }
  for (const std::byte byte : bytes) {
    remainder = (remainder >> 8) ^ kRemainders[0][static_cast<uint8_t>(byte) ^ static_cast<uint8_t>(remainder)];
  }
  return ~remainder;
}

std::string fingerprint_of(const Graph& graph, const Control& control) {
  // Field by field, so that a field that plugin.h gains does not make every trace one of another model.
  std::string structure;
  for (const sfp_op& op : graph.ops()) {
    structure += formatted("{} {} {} {} {} {} {} {};", op.name, op.columns, op.epsilon, op.head_size, op.pairs,
                           op.interleaved, op.window, op.scale);
  }
  for (const sfp_weight& weight : graph.weights()) {
    structure += formatted("{} {} {} {};", weight.rows, weight.columns, weight.stored_format, weight.format);
  }
  const sfp_graph view = graph.view();
  for (const sfp_cache_layer& layer : std::span(view.cache_layers, view.cache_layer_count)) {
    if (Format{layer.format} != Format::kF16) structure += formatted("{};", layer.format);
  }
  uint32_t sum = crc32(std::as_bytes(std::span(structure)));
  sum = crc32(std::as_bytes(std::span(view.constants, view.constant_count)), sum);

  std::vector<std::byte> buffer;
  for (sfp_weight weight : graph.weights()) {
    weight.format = weight.stored_format;
    const WeightReader reader(weight);
    const size_t rows_at_once = 1 + ((size_t{1} << 20) / reader.row_bytes());
    for (size_t row = 0; row < weight.rows; row += rows_at_once) {
      control.stop_if_cancelled();
      buffer.resize(std::min(rows_at_once, weight.rows - row) * reader.row_bytes());
      reader.read(row, buffer);
      sum = crc32(buffer, sum);
    }
  }
  return formatted("{:08x}", sum);
}

}  // namespace surefoot::verification
