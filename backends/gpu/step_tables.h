// A step as kernels see it. Its lengths are data at fixed addresses, so that a recording serves its whole bucket.
//
// The header holds the counts, the frames and the spans, as shaders/common.glsl and cuda/step.h declare them. The
// tables are words: each row's token, position and slot in the cache, the outputs, the page tables, and for each
// rotation [row][pair] cosine and sine.
#pragma once

#include <vector>

#include "gpu/program.h"

namespace surefoot::gpu {

inline constexpr uint32_t kMaxSpans = 256;
inline constexpr uint64_t kHeaderBytes = (2 + kMaxSpans) * sizeof(sfp_span);

// Where each table starts, in words.
struct TableLayout {
  TableLayout(const Program& program, const Bucket& bucket);

  uint32_t outputs;
  uint32_t pages;
  std::vector<uint32_t> turns;  // For each of the program's rotations.
  uint32_t words;

  [[nodiscard]] uint64_t bytes() const { return rounded_up(uint64_t{words} * 4, kQuadBytes); }
};

void write_header(const sfp_step& step, std::byte* header);
void write_tables(const sfp_step& step, const Program& program, const TableLayout& layout, std::byte* tables);

}  // namespace surefoot::gpu
