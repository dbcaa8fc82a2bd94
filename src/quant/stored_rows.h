// The layouts that a weight's files may have, each read as rows of its stored format.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "surefoot/plugin.h"

namespace surefoot {

class StoredRows {
 public:
  virtual ~StoredRows() = default;

  // Fills `into` with whole rows. Several threads may call this at once.
  virtual void read(size_t first_row, std::span<std::byte> into) const = 0;
};

std::unique_ptr<const StoredRows> open_rows(const sfp_weight& weight);

}  // namespace surefoot
