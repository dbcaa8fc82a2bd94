#include "quant/weight_reader.h"

#include <algorithm>

#include "quant/encode.h"
#include "quant/stored_rows.h"

namespace surefoot {

WeightReader::WeightReader(const sfp_weight& weight)
    : rows_(open_rows(weight)),
      columns_(weight.columns),
      stored_(info(Format{weight.stored_format})),
      format_(info(Format{weight.format})) {}

WeightReader::~WeightReader() = default;

void WeightReader::read(size_t first_row, std::span<std::byte> into) const {
  if (stored_.format == format_.format) {
    rows_->read(first_row, into);
    return;
  }
  const size_t stored_bytes = stored_.bytes_for(columns_);
  const size_t rows = into.size() / row_bytes();
  constexpr size_t kRowsAtOnce = 16;
  std::vector<std::byte> stored(std::min(kRowsAtOnce, rows) * stored_bytes);
  std::vector<float> weights(columns_);
  for (size_t row = 0; row < rows; ++row) {
    if (row % kRowsAtOnce == 0) {
      rows_->read(first_row + row, std::span(stored).first(std::min(kRowsAtOnce, rows - row) * stored_bytes));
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

}  // namespace surefoot
