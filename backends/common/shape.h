// The dimensions of an op's result.
#pragma once

#include <cstddef>

#include "quant/format.h"
#include "surefoot/plugin.h"

namespace surefoot::backend {

inline size_t fixed_rows(const sfp_op& op) {
  size_t rows = 1;
  for (const uint32_t size : op.outer) rows *= size;
  return rows;
}

// Of an op with fixed rows, in a tensor, where rows lie end to end.
inline uint64_t tensor_bytes(const sfp_op& op) {
  return info(Format{op.format}).bytes_for(fixed_rows(op) * op.columns);
}

}  // namespace surefoot::backend
