// The sizes of a tensor's dimensions, and the rules by which shapes combine.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "surefoot/plugin.h"

namespace surefoot {

struct Shape {
  static constexpr size_t kDimensions = SFP_MAX_DIMENSIONS;

  std::array<uint32_t, kDimensions> sizes = {1, 1, 1, 1, 1};  // Outermost first. The last `rank` are its own.
  size_t rank = 0;

  [[nodiscard]] uint32_t rows() const { return sizes[kDimensions - 2]; }
  [[nodiscard]] uint32_t columns() const { return sizes[kDimensions - 1]; }
  [[nodiscard]] uint64_t elements() const;
  [[nodiscard]] Shape with_matrix(uint32_t row_count, uint32_t column_count) const;
  [[nodiscard]] Shape transposed() const { return with_matrix(columns(), rows()); }
  // Such as "[3, 150, 1]".
  [[nodiscard]] std::string spelled() const;
};

// An op whose rows are the step's counts as having one.
Shape shape_of(const sfp_op& op);

// By NumPy's rules. Nothing if the shapes do not fit.
std::optional<Shape> broadcast_shape(const Shape& a, const Shape& b);
// Bit i of `transposed` swaps the last two dimensions of operand i.
std::optional<Shape> product_shape(Shape a, Shape b, uint32_t transposed);

}  // namespace surefoot
