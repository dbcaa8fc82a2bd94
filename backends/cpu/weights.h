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
  size_t rows = 0;
  size_t columns = 0;
  Format format = Format::kF32;

  // A matrix.
  const MatrixKernels* kernels = nullptr;
  size_t tiles = 0;
  size_t panel_bytes = 0;
  size_t band_bytes = 0;
  std::byte* packed = nullptr;
  std::shared_ptr<Pages> region;  // That `packed` lies in.

  // A vector, padded as a row is.
  std::vector<float> values;

  [[nodiscard]] Tile tile(size_t index) const { return {packed + (index * panel_bytes), band_bytes}; }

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
  void allocate(Weight& weight, size_t bytes);

  backend::Slots<Weight> weights_;
  std::weak_ptr<Pages> last_region_;
  size_t used_ = 0;  // Of the last region.
};

}  // namespace surefoot::cpu
