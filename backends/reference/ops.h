// The meaning of every op, in plain scalar code that sums in double precision.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "common/step.h"
#include "quant/format.h"
#include "surefoot/plugin.h"

namespace surefoot::reference {

// As the file stores it, after any conversion.
struct Weight {
  Format format;
  size_t columns;
  std::vector<std::byte> bytes;

  [[nodiscard]] std::vector<float> row(size_t index) const;
};

struct Cache {
  // Of one layer: [position in the page][head][feature], already rounded to the layer's format.
  struct Page {
    std::vector<float> keys;
    std::vector<float> values;
  };

  std::vector<sfp_cache_layer> layers;
  std::vector<std::vector<Page>> pages;  // [page][layer]
};

struct Matrix {
  size_t columns = 0;
  std::vector<float> values;

  [[nodiscard]] size_t rows() const { return values.size() / columns; }
  [[nodiscard]] std::span<float> row(size_t index) { return std::span(values).subspan(index * columns, columns); }
  [[nodiscard]] std::span<const float> row(size_t index) const {
    return std::span(values).subspan(index * columns, columns);
  }
};

// Everything that an op may use. The names are those of plugin.h, and what the op lacks is null.
struct Operands {
  const Matrix* x;
  const Matrix* y;
  const sfp_op* x_op;
  const sfp_op* y_op;
  const Weight* v;
  const Weight* w;
  Cache* cache;
  std::span<const float> constants;
  const backend::Step* step;
  const std::atomic<bool>* abandoned;  // The slow ops stop early once this is set.
};

std::string_view kernel_name(sfp_op_kind kind);

// Computes any op but an input.
Matrix evaluate(const sfp_op& op, const Operands& operands);

}  // namespace surefoot::reference
