// A weight as the engine holds it.
#pragma once

#include <vector>

#include "gpu/matrix_layout.h"
#include "gpu/transfer.h"

namespace surefoot::gpu {

struct Weight {
  // Whole tiles, no larger than one binding.
  struct Piece {
    Allocation memory;
    uint32_t first_row;
    uint32_t rows;
  };

  MatrixLayout layout;
  std::vector<Piece> pieces;
  std::vector<float> values;  // Of a vector, which has no pieces: each program gathers its vectors in one buffer.
};

// Reads, converts and packs on `threads` threads.
Weight load_weight(const sfp_weight& weight, Context& context, Transfers& transfers, size_t threads);

}  // namespace surefoot::gpu
