// The one copy of the weights, in the layout that this tier's kernels read.
#pragma once

#include <deque>
#include <vector>

#include "base/memory.h"
#include "cpu/kernels/kernels.h"
#include "cpu/thread_pool.h"
#include "surefoot/plugin.h"

namespace surefoot::cpu {

struct Weight {
  size_t rows = 0;
  size_t columns = 0;

  // A matrix.
  const MatrixKernels* kernels = nullptr;
  size_t tiles = 0;
  size_t panel_bytes = 0;
  size_t band_bytes = 0;
  std::byte* packed = nullptr;

  // A vector, padded as a row is.
  std::vector<float> values;

  [[nodiscard]] Tile tile(size_t index) const { return {packed + (index * panel_bytes), band_bytes}; }
};

class WeightStore {
 public:
  sfp_id load(const sfp_weight& source, ThreadPool& pool);

  // The reference stays valid as more are loaded.
  [[nodiscard]] const Weight& at(sfp_id id) const { return weights_.at(id); }

 private:
  std::byte* allocate(size_t bytes);

  std::deque<Weight> weights_;
  std::vector<Pages> regions_;
  size_t used_ = 0;  // Of the last region.
};

}  // namespace surefoot::cpu
