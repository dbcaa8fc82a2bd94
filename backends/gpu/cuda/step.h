// A step as the kernels read it. step_tables.h has the layout.
#pragma once

#include SUREFOOT_CUDA_PRIMITIVES
#include "gpu/ops/parameters.h"
#include "surefoot/plugin.h"

namespace surefoot::gpu::cuda {

inline constexpr uint32_t kPageTokens = SFP_PAGE_TOKENS;

class Header {
 public:
  // `rows` is a count, or a code for one of the step's.
  [[nodiscard]] SUREFOOT_DEVICE uint32_t count(uint32_t rows) const {
    if (rows < kPerFrame) return rows;
    return words_[rows == kPerToken ? 0 : rows == kPerOutput ? 1 : 3];
  }

  [[nodiscard]] SUREFOOT_DEVICE uint32_t span_count() const { return words_[2]; }
  [[nodiscard]] SUREFOOT_DEVICE uint32_t frame_count() const { return words_[4]; }
  [[nodiscard]] SUREFOOT_DEVICE uint32_t frame_page_table() const { return words_[5]; }

  [[nodiscard]] SUREFOOT_DEVICE sfp_span span(uint32_t index) const {
    const Quad quad = as<const Quad>(words_)[2 + index];
    return {quad[0], quad[1], quad[2], quad[3]};
  }

 private:
  Pointer<const uint32_t> words_;
};

// A rope, whose cosines and sines the host has put in the tables.
struct Rotation {
  uint32_t turns;
  uint32_t pairs;  // With none, features are left as they are.
  uint32_t interleaved;

  // A feature of one of that row's heads.
  [[nodiscard]] SUREFOOT_DEVICE float of(Pointer<const float> head, uint32_t feature, uint32_t row,
                                         Pointer<const uint32_t> tables) const {
    const float value = head[feature];
    if (feature >= 2 * pairs) return value;
    const bool is_second = interleaved != 0 ? feature % 2 != 0 : feature >= pairs;
    const uint32_t apart = interleaved != 0 ? 1 : pairs;
    const uint32_t first = is_second ? feature - apart : feature;
    const uint32_t turn = turns + (((row * pairs) + (interleaved != 0 ? first / 2 : first)) * 2);
    const float other = is_second ? head[first] : -head[first + apart];
    return (value * float_of(tables[turn])) + (other * float_of(tables[turn + 1]));
  }
};

}  // namespace surefoot::gpu::cuda
