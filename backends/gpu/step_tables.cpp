#include "gpu/step_tables.h"

#include <algorithm>
#include <bit>

namespace surefoot::gpu {

TableLayout::TableLayout(const Program& program, const Bucket& bucket)
    : outputs(3 * bucket.rows), pages(outputs + bucket.outputs), words(pages + bucket.pages) {
  for (const backend::Rotation& rotation : program.rotations) {
    turns.push_back(words);
    words += 2 * bucket.rows * rotation.pairs;
  }
}

void write_header(const sfp_step& step, std::byte* header) {
  auto* const quads = reinterpret_cast<sfp_span*>(header);
  quads[0] = {step.row_count, step.output_count, step.span_count, step.frames.encoded != 0 ? step.frames.count : 0};
  quads[1] = {step.frames.count, step.frames.page_table, step.frames.encoded, 0};
  std::copy_n(step.spans, step.span_count, quads + 2);
}

void write_tables(const sfp_step& step, const Program& program, const TableLayout& layout, std::byte* tables) {
  auto* const words = reinterpret_cast<uint32_t*>(tables);
  std::copy_n(step.outputs, step.output_count, words + layout.outputs);
  std::copy_n(step.pages, step.page_count, words + layout.pages);
  for (uint32_t index = 0; index < step.span_count; ++index) {
    const sfp_span& span = step.spans[index];
    const bool is_long = index < step.long_spans;
    for (size_t row = span.first_row, position = span.first_position; row < span.first_row + span.rows;
         ++row, ++position) {
      // A program without a cache need not be given pages.
      const size_t entry = span.page_table + (position / SFP_PAGE_TOKENS);
      const uint32_t page = entry < step.page_count ? step.pages[entry] : 0;
      words[3 * row] = static_cast<uint32_t>(step.tokens[row]);
      words[(3 * row) + 1] = static_cast<uint32_t>(position);
      words[(3 * row) + 2] = (page * SFP_PAGE_TOKENS) + static_cast<uint32_t>(position % SFP_PAGE_TOKENS);

      for (size_t i = 0; i < program.rotations.size(); ++i) {
        const backend::Rotation& rotation = program.rotations[i];
        uint32_t* turn = words + layout.turns[i] + (2 * row * rotation.pairs);
        rotation.for_each_pair(program.constants, position, is_long, [&](size_t /*pair*/, float cosine, float sine) {
          *turn++ = std::bit_cast<uint32_t>(cosine);
          *turn++ = std::bit_cast<uint32_t>(sine);
        });
      }
    }
  }
}

}  // namespace surefoot::gpu
