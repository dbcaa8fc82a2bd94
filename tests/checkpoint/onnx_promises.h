// What the ONNX importer promises of any graph that it accepts, for its fuzzer and its mutation test.
#pragma once

#include <algorithm>
#include <cstdint>

#include "checkpoint/checkpoint.h"

namespace surefoot::test {

// Whether all that a WeightReader would read of a tensor lies in the first `size` bytes of its files.
inline bool lies_within(const Tensor& tensor, uint64_t size) {
  const auto fits = [&](uint64_t offset, uint64_t bytes) { return offset <= size && bytes <= size - offset; };
  const sfp_layout& layout = tensor.layout;
  const uint64_t rows = tensor.shape.size() == 2 ? tensor.shape.front() : 1;
  const uint64_t columns = tensor.shape.back();
  const FormatInfo& format = info(tensor.format);
  if (rows == 0 || columns == 0 || columns % format.block_weights != 0) return false;
  if (layout.kind == SFP_LAYOUT_ROWS) return fits(tensor.offset, format.bytes_for(rows * columns));
  if (layout.kind == SFP_LAYOUT_VARINTS) {
    return rows == 1 && format.block_bytes == 2 && columns <= layout.stride && fits(tensor.offset, layout.stride);
  }
  if (layout.kind == SFP_LAYOUT_COLUMNS) {
    return fits(tensor.offset, ((columns - 1) * layout.stride) + format.bytes_for(rows));
  }
  const uint64_t groups = (columns + layout.group - 1) / layout.group;
  const uint64_t scale_bytes = info(Format{layout.scale_format}).bytes_for(rows * groups);
  const uint64_t zero_bytes =
      layout.zero_stride > 0 ? ((rows * layout.zero_stride * layout.bits) + 7) / 8 : scale_bytes;
  return columns * layout.bits <= 8 * uint64_t{layout.stride} && fits(tensor.offset, rows * layout.stride) &&
         fits(tensor.scales.offset, scale_bytes) &&
         (tensor.zero_points.file.empty() || fits(tensor.zero_points.offset, zero_bytes));
}

// For a graph of `size` bytes that has no data files.
inline bool keeps_promises(const Checkpoint& checkpoint, uint64_t size) {
  const DecoderConfig& config = checkpoint.config;
  return config.rope.dimensions == 2 * config.rope.frequencies.size() && config.rope.dimensions <= config.head_size &&
         config.norm_epsilon > 0 &&
         std::ranges::all_of(checkpoint.tensors, [&](const auto& named) { return lies_within(named.second, size); });
}

}  // namespace surefoot::test
