// The result of an op, on the host.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace surefoot::verification {

struct Matrix {
  size_t columns = 0;
  std::vector<float> values;  // Row by row.

  static Matrix zeros(size_t rows, size_t columns) { return {columns, std::vector<float>(rows * columns)}; }

  [[nodiscard]] size_t rows() const { return columns == 0 ? 0 : values.size() / columns; }
  [[nodiscard]] std::span<float> row(size_t index) { return std::span(values).subspan(index * columns, columns); }
  [[nodiscard]] std::span<const float> row(size_t index) const { return part(index, 1); }
  [[nodiscard]] std::span<const float> part(size_t first_row, size_t count) const {
    return std::span(values).subspan(first_row * columns, count * columns);
  }
  [[nodiscard]] Matrix slice(size_t first_row, size_t count) const {
    const std::span<const float> taken = part(first_row, count);
    return {columns, {taken.begin(), taken.end()}};
  }

  void append(std::span<const float> more_rows) { values.insert(values.end(), more_rows.begin(), more_rows.end()); }
};

}  // namespace surefoot::verification
