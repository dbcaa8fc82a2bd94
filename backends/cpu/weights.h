// The one copy of the weights, in the layout that this tier's kernels read.
#pragma once

#include <memory>
#include <vector>

#include "base/memory.h"
#include "common/slots.h"
#include "cpu/kernels/kernels.h"
#include "cpu/thread_pool.h"
#include "surefoot/plugin.h"

namespace surefoot::cpu {

struct Weight {
  // Tiles that lie together, in four bands.
  struct Part {
    size_t first_tile = 0;
    size_t band_bytes = 0;
    std::byte* packed = nullptr;
    std::shared_ptr<Pages> region;  // That `packed` lies in.
  };

  size_t rows = 0;
  size_t columns = 0;
  Format format = Format::kF32;

  // A matrix.
  const MatrixKernels* kernels = nullptr;
  size_t tiles = 0;
  size_t panel_bytes = 0;
  std::vector<Part> parts;  // One for each team of threads: the tiles of their stretches, on their node.

  // A vector, padded as a row is.
  std::vector<float> values;

  [[nodiscard]] Tile tile(size_t index) const {
    const Part* part = &parts.back();
    while (part->first_tile > index) --part;
    return {part->packed + ((index - part->first_tile) * panel_bytes), part->band_bytes};
  }

  void decode_row(size_t row, float* into) const {
    kernels->decode_row(tile(row / tile_rows()), row % tile_rows(), columns, into);
  }
};

class WeightStore {
 public:
  sfp_id load(const sfp_weight& source, ThreadPool& pool);
  // Memory goes back to the system a region at a time, once all its matrices are freed.
  void free(sfp_id id) { weights_.remove(id); }

  // The reference stays valid as more are loaded.
  [[nodiscard]] const Weight& at(sfp_id id) const { return weights_.at(id); }

 private:
  // Where one team's parts are being put.
  struct Arena {
    std::weak_ptr<Pages> region;
    size_t used = 0;
  };

  void allocate(Weight& weight, const std::vector<Team>& teams);

  backend::Slots<Weight> weights_;
  std::vector<Arena> arenas_;
};

}  // namespace surefoot::cpu
