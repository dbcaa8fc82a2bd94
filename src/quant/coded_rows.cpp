#include "quant/coded_rows.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "base/path.h"
#include "quant/half.h"
#include "quant/simple_blocks.h"

namespace surefoot {
namespace {

constexpr size_t kBlockWeights = 32;

// What codes are joined into, from the narrowest on. Each is a SimpleBlock.
struct Joined {
  Format format;
  uint32_t bits;
  uint32_t group;
  bool has_minimum;
};

template <typename Description>
constexpr Joined joined(Format format) {
  constexpr BlockShape kShape = Description::kShape;
  return {format, kShape.code_bits, kShape.group_weights, kShape.has_offset};
}

constexpr std::array kJoined = {joined<Q4_0>(Format::kQ4_0),       joined<Q4_1>(Format::kQ4_1),
                                joined<Q4_0_16>(Format::kQ4_0_16), joined<Q4_1_16>(Format::kQ4_1_16),
                                joined<Q8_0>(Format::kQ8_0),       joined<Q8_Z>(Format::kQ8_Z),
                                joined<Q8_Z_16>(Format::kQ8_Z_16)};

// The files put codes 2i and 2i + 1 in one byte, and the blocks i and i + 16.
void pair_nibbles(const uint8_t* __restrict codes, uint8_t flip, uint8_t* __restrict into) {
  for (size_t i = 0; i < 8; ++i) {
    into[2 * i] = ((codes[i] & 0x0F) | (codes[8 + i] << 4)) ^ flip;
    into[(2 * i) + 1] = ((codes[i] >> 4) | (codes[8 + i] & 0xF0)) ^ flip;
  }
}

void centre_bytes(const uint8_t* __restrict codes, uint8_t* __restrict into) {
  for (size_t i = 0; i < kBlockWeights; ++i) into[i] = codes[i] ^ 0x80;
}

template <typename Value>
uint8_t* append(uint8_t* into, Value value) {
  std::memcpy(into, &value, sizeof value);
  return into + sizeof value;
}

class CodedRows final : public StoredRows {
 public:
  explicit CodedRows(const sfp_weight& weight)
      : layout_(weight.layout),
        format_(info(Format{weight.stored_format})),
        scale_format_(info(Format{layout_.scale_format})),
        columns_(weight.columns),
        groups_((columns_ + layout_.group - 1) / layout_.group),
        flip_(layout_.is_signed != 0 ? 0x88 : 0),
        codes_(sfp_range{weight.path, weight.offset}),
        scales_(weight.scales) {
    if (weight.zero_points.path != nullptr) zero_points_.emplace(weight.zero_points);
  }

  void read(size_t first_row, std::span<std::byte> into) const override {
    const size_t row_bytes = format_.bytes_for(columns_);
    const size_t rows = into.size() / row_bytes;
    const std::vector<uint8_t> codes = codes_.read(first_row * layout_.stride, rows * layout_.stride);
    const std::vector<float> scales = read_floats(scales_, first_row, rows);
    const std::vector<float> zeros = read_zero_points(first_row, rows);
    for (size_t row = 0; row < rows; ++row) {
      const Row from{&codes[row * layout_.stride], &scales[row * groups_], &zeros[row * groups_]};
      auto* to = reinterpret_cast<uint8_t*>(&into[row * row_bytes]);
      if (format_.is_float()) {
        write_floats(from, to);
      } else {
        write_blocks(*std::ranges::find(kJoined, format_.format, &Joined::format), from, to);
      }
    }
  }

 private:
  struct Part {
    File file;
    uint64_t offset;

    explicit Part(const sfp_range& range) : file(to_path(range.path)), offset(range.offset) {}

    [[nodiscard]] std::vector<uint8_t> read(uint64_t first, size_t count) const {
      std::vector<uint8_t> bytes(count);
      file.read(offset + first, std::as_writable_bytes(std::span(bytes)));
      return bytes;
    }
  };

  struct Row {
    const uint8_t* codes;
    const float* scales;
    const float* zeros;
  };

  [[nodiscard]] float code_at(const uint8_t* codes, size_t index) const {
    return layout_.bits == 8 ? codes[index] : ((codes[index / 2] ^ flip_) >> (4 * (index % 2))) & 15;
  }

  [[nodiscard]] std::vector<float> read_floats(const Part& part, size_t first_row, size_t rows) const {
    const size_t row_bytes = scale_format_.bytes_for(groups_);
    const std::vector<uint8_t> bytes = part.read(first_row * row_bytes, rows * row_bytes);
    std::vector<float> values(rows * groups_);
    decode(scale_format_.format, reinterpret_cast<const std::byte*>(bytes.data()), values);
    return values;
  }

  [[nodiscard]] std::vector<float> read_zero_points(size_t first_row, size_t rows) const {
    const size_t stride = layout_.zero_stride;
    if (zero_points_ && stride == 0) return read_floats(*zero_points_, first_row, rows);
    std::vector<float> zeros(rows * groups_, static_cast<float>(1U << (layout_.bits - 1)));
    if (!zero_points_) return zeros;
    const size_t in_a_byte = 8 / layout_.bits;
    const size_t skipped = first_row * stride % in_a_byte;
    const std::vector<uint8_t> packed =
        zero_points_->read(first_row * stride / in_a_byte, (skipped + (rows * stride) + in_a_byte - 1) / in_a_byte);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t group = 0; group < groups_; ++group) {
        zeros[(row * groups_) + group] = code_at(packed.data(), skipped + (row * stride) + group);
      }
    }
    return zeros;
  }

  // NaN and infinity pass, and show in the logits as they do from any other file.
  [[nodiscard]] Half narrowed(float value) const {
    if (std::abs(value) >= 65520 && std::isfinite(value)) {
      fail(SF_ERROR_UNSUPPORTED, "{}: the scales at byte {} give a weight of {}, which is too large for {}",
           to_utf8(scales_.file.path()), scales_.offset, value, format_.name);
    }
    return to_half(value);
  }

  void write_blocks(const Joined& joined, const Row& row, uint8_t* into) const {
    const size_t code_bytes = kBlockWeights * joined.bits / 8;
    const size_t halves = kBlockWeights / joined.group;
    const float centre = joined.bits == 8 ? 128 : 0;  // Bytes are stored signed.
    const uint8_t* codes = row.codes;
    size_t group = 0;
    for (uint32_t column = 0, group_end = layout_.group; column < columns_; codes += code_bytes, into += code_bytes) {
      for (size_t i = 0; i < halves; ++i, column += joined.group) {
        if (column == group_end) {
          ++group;
          group_end += layout_.group;
        }
        const Half scale = narrowed(row.scales[group]);
        // From the rounded scale, so that the zero point still stands for zero as nearly as it can.
        if (joined.has_minimum) {
          append(into + (halves * sizeof(Half)), narrowed((centre - row.zeros[group]) * to_float(scale)));
        }
        into = append(into, scale);
      }
      if (joined.has_minimum) into += halves * sizeof(Half);
      if (joined.bits == 4) {
        pair_nibbles(codes, flip_, into);
      } else {
        centre_bytes(codes, into);
      }
    }
  }

  void write_floats(const Row& row, uint8_t* into) const {
    for (size_t group = 0, column = 0; group < groups_; ++group) {
      for (const size_t end = std::min(columns_, column + layout_.group); column < end; ++column) {
        const float weight = (code_at(row.codes, column) - row.zeros[group]) * row.scales[group];
        into = format_.format == Format::kF16 ? append(into, narrowed(weight)) : append(into, weight);
      }
    }
  }

  sfp_layout layout_;
  FormatInfo format_;
  FormatInfo scale_format_;
  size_t columns_;
  size_t groups_;  // In a row.
  uint8_t flip_;   // Makes signed nibbles unsigned, which adds 8 to codes and zero points alike.
  Part codes_;
  Part scales_;
  std::optional<Part> zero_points_;
};

// Whether the scales lose no more in halves than normal numbers do. A few tiny ones among larger ones do no harm.
bool fit_halves(std::span<const float> scales, uint32_t bits) {
  double squares = 0;
  double errors = 0;
  for (const float scale : scales) {
    if (!std::isfinite(scale)) continue;
    if (std::abs(scale) * static_cast<float>(1U << bits) > 65504) return false;
    const double error = to_float(to_half(scale)) - scale;
    squares += double{scale} * scale;
    errors += error * error;
  }
  return errors <= squares * 0x1p-22;
}

}  // namespace

Format format_for_codes(const sfp_layout& layout, uint64_t columns, bool has_zero_points,
                        std::span<const float> scales) {
  if (!fit_halves(scales, layout.bits)) return Format::kF32;
  const auto found = std::ranges::find_if(kJoined, [&](const Joined& one) {
    return one.bits == layout.bits && layout.group % one.group == 0 && (one.has_minimum || !has_zero_points);
  });
  return found == kJoined.end() || columns % kBlockWeights != 0 ? Format::kF16 : found->format;
}

std::unique_ptr<const StoredRows> open_coded_rows(const sfp_weight& weight) {
  return std::make_unique<CodedRows>(weight);
}

}  // namespace surefoot
