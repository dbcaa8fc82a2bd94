#include "graph/shape.h"

#include <algorithm>
#include <span>

#include "base/formatted.h"

namespace surefoot {

uint64_t Shape::elements() const {
  uint64_t count = 1;
  for (const uint32_t size : sizes) count *= size;
  return count;
}

Shape Shape::with_matrix(uint32_t row_count, uint32_t column_count) const {
  Shape shape = *this;
  shape.sizes[kDimensions - 2] = row_count;
  shape.sizes[kDimensions - 1] = column_count;
  return shape;
}

std::string Shape::spelled() const {
  std::string text;
  for (const uint32_t size : std::span(sizes).last(rank)) text += formatted("{}{}", text.empty() ? "" : ", ", size);
  return formatted("[{}]", text);
}

Shape shape_of(const sfp_op& op) {
  Shape shape{.rank = Shape::kDimensions};
  if (op.rows == SFP_ROWS_FIXED) std::ranges::copy(op.outer, shape.sizes.begin());
  shape.sizes.back() = op.columns;
  return shape;
}

std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b) {
  Shape shape{.rank = std::max(a.rank, b.rank)};
  for (size_t i = 0; i < Shape::kDimensions; ++i) {
    if (a.sizes[i] != b.sizes[i] && a.sizes[i] != 1 && b.sizes[i] != 1) return std::nullopt;
    shape.sizes[i] = a.sizes[i] == 1 ? b.sizes[i] : a.sizes[i];
  }
  return shape;
}

std::optional<Shape> product_shape(Shape a, Shape b, uint32_t transposed) {
  if ((transposed & 1) != 0) a = a.transposed();
  if ((transposed & 2) != 0) b = b.transposed();
  if (a.columns() != b.rows()) return std::nullopt;
  return broadcast_shape(a.with_matrix(a.rows(), 1), b.with_matrix(1, b.columns()));
}

}  // namespace surefoot
