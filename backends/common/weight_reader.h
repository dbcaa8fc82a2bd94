// Reads a weight's rows from its file, and applies its conversion.
//
// Weights are read rather than mapped. Back ends lay them out anew in any case, and a mapped file that is cut or
// unplugged under a running app would end it with a signal.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/file.h"
#include "quant/format.h"
#include "surefoot/plugin.h"

namespace surefoot::backend {

class WeightReader {
 public:
  explicit WeightReader(const sfp_weight& weight);

  // Of the rows that `read` gives.
  [[nodiscard]] Format format() const { return format_.format; }
  [[nodiscard]] size_t row_bytes() const { return format_.bytes_for(columns_); }

  // Fills `into` with whole rows. Several threads may call this at once.
  void read(size_t first_row, std::span<std::byte> into) const;

  // The first row, decoded.
  [[nodiscard]] std::vector<float> read_vector() const;

 private:
  File file_;
  uint64_t offset_;
  size_t columns_;
  FormatInfo stored_;
  FormatInfo format_;
};

}  // namespace surefoot::backend
