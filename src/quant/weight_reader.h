// Reads a weight's rows from its files, whatever their layout, and applies its conversion.
//
// Weights are read rather than mapped. Back ends lay them out anew in any case, and a mapped file that is cut or
// unplugged under a running app would end it with a signal.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "quant/format.h"
#include "surefoot/plugin.h"

namespace surefoot {

class StoredRows;

class WeightReader {
 public:
  explicit WeightReader(const sfp_weight& weight);
  ~WeightReader();

  // Of the rows that `read` gives.
  [[nodiscard]] Format format() const { return format_.format; }
  [[nodiscard]] size_t row_bytes() const { return format_.bytes_for(columns_); }

  // Fills `into` with whole rows. Several threads may call this at once.
  void read(size_t first_row, std::span<std::byte> into) const;

  // The first row, decoded.
  [[nodiscard]] std::vector<float> read_vector() const;

 private:
  std::unique_ptr<const StoredRows> rows_;
  size_t columns_;
  FormatInfo stored_;
  FormatInfo format_;
};

// Where an sfp_weight keeps the names of its files. Those of parts that it lacks are null.
template <typename Weight>
auto paths_in(Weight& weight) {
  return std::array{&weight.path, &weight.scales.path, &weight.zero_points.path};
}

}  // namespace surefoot
