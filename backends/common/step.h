// A back end's own copy of a step, which outlives the call that started it.
#pragma once

#include <cstdint>
#include <vector>

#include "common/shape.h"
#include "surefoot/plugin.h"

namespace surefoot::backend {

inline constexpr uint32_t kPageTokens = SFP_PAGE_TOKENS;

struct Step {
  // Where a row lies in its sequence.
  struct Row {
    int32_t token;
    uint32_t position;
    uint32_t page_table;
    bool is_long = false;  // It turns by rope's long frequencies.
  };

  std::vector<Row> rows;
  std::vector<sfp_span> spans;
  std::vector<uint32_t> pages;
  std::vector<uint32_t> outputs;
  bool timed = false;
  sfp_frames frames = {};

  // Reuses the memory of the step before.
  void assign(const sfp_step& step) {
    spans.assign(step.spans, step.spans + step.span_count);
    pages.assign(step.pages, step.pages + step.page_count);
    outputs.assign(step.outputs, step.outputs + step.output_count);
    timed = step.timed != 0;
    frames = step.frames;
    rows.clear();
    for (size_t index = 0; index < spans.size(); ++index) {
      const sfp_span& span = spans[index];
      for (uint32_t i = 0; i < span.rows; ++i) {
        rows.push_back(
            {step.tokens[span.first_row + i], span.first_position + i, span.page_table, index < step.long_spans});
      }
    }
  }

  [[nodiscard]] size_t count(sfp_rows kind) const {
    if (kind == SFP_ROW_PER_FRAME) return frames.encoded != 0 ? frames.count : 0;
    return kind == SFP_ROW_PER_TOKEN ? rows.size() : outputs.size();
  }
  [[nodiscard]] size_t count(const sfp_op& op) const {
    return op.rows == SFP_ROWS_FIXED ? fixed_rows(op) : count(op.rows);
  }

  // Of a token or a frame.
  [[nodiscard]] Row row(sfp_rows kind, size_t index) const {
    return kind == SFP_ROW_PER_FRAME ? Row{0, static_cast<uint32_t>(index), frames.page_table} : rows[index];
  }

  // What sees the same positions as a query of an attention op does: the query's own row, or the last frame.
  [[nodiscard]] Row viewpoint(const sfp_op& attention, size_t query) const {
    return attention.over_frames != 0 ? row(SFP_ROW_PER_FRAME, frames.count - 1) : rows[query];
  }

  // The page that holds a position of a row's sequence.
  [[nodiscard]] uint32_t page_of(const Row& row, size_t position) const {
    return pages[row.page_table + (position / kPageTokens)];
  }
};

// The first position that a query at `position` attends to.
inline size_t first_visible(size_t position, uint32_t window) {
  return window == 0 || position < window ? 0 : position + 1 - window;
}

}  // namespace surefoot::backend
