#include "common/weight_reader.h"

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
  std::vector<std::byte> stored(stored_bytes);
  std::vector<float> weights(columns_);
  for (size_t row = 0; row < rows; ++row) {
    file_.read(offset + (row * stored_bytes), stored);
    decode(stored_.format, stored.data(), weights);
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
