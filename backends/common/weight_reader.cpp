#include "common/weight_reader.h"

#include <algorithm>

#include "base/path.h"
#include "quant/encode.h"

namespace surefoot::backend {

WeightReader::WeightReader(const sfp_weight& weight)
    : file_(to_path(weight.path)),
      offset_(weight.offset),
      columns_(weight.columns),
      stored_(info(Format{weight.stored_format})),
      format_(info(Format{weight.format})) {}

void WeightReader::read(size_t first_row, std::span<std::byte> into) const {
  const size_t stored_bytes = stored_.bytes_for(columns_);
  const uint64_t offset = offset_ + (first_row * stored_bytes);
  if (stored_.format == format_.format) {
    file_.read(offset, into);
    return;
  }
  const size_t rows = into.size() / row_bytes();
  constexpr size_t kRowsAtOnce = 16;
  std::vector<std::byte> stored(kRowsAtOnce * stored_bytes);
  std::vector<float> weights(columns_);
  for (size_t row = 0; row < rows; ++row) {
    if (row % kRowsAtOnce == 0) {
      file_.read(offset + (row * stored_bytes),
                 std::span(stored).first(std::min(kRowsAtOnce, rows - row) * stored_bytes));
    }
    decode(stored_.format, &stored[row % kRowsAtOnce * stored_bytes], weights);
    encode(format_.format, weights, &into[row * row_bytes()]);
  }
}

std::vector<float> WeightReader::read_vector() const {
  std::vector<std::byte> row(row_bytes());
  read(0, row);
  std::vector<float> weights(columns_);
  decode(format(), row.data(), weights);
  return weights;
}

}  // namespace surefoot::backend
