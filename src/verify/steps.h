// The two steps that everything is checked on, since they use different kernels: a prefill of all the tokens but the
// last, and a decode of that one. A Matrix holds the rows of both, so its last row is always the decode step's.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "devices/device.h"

namespace surefoot::verification {

inline constexpr std::array<std::string_view, 2> kStepNames = {"prefill", "decode"};

// The last tokens, whose logits are wanted. Back ends change to their tiled kernels above four rows.
inline constexpr uint32_t kOutputRows = 6;
inline constexpr uint32_t kMinTokens = kOutputRows;
inline constexpr uint32_t kMaxTokens = 256;

struct Steps {
  std::vector<int32_t> tokens;
  bool hears = false;  // The prefill then encodes as many frames as there are tokens, and the decode none.

  [[nodiscard]] size_t rows(sfp_rows kind) const { return kind == SFP_ROW_PER_OUTPUT ? kOutputRows : tokens.size(); }

  // For a sequence whose pages start at `first_page`, and which has `history` positions before the tokens.
  [[nodiscard]] std::vector<Batch> batches(uint32_t first_page, uint32_t history = 0) const;
};

// Gives both steps `count` frames, in the pages from `first_page` on.
void add_frames(std::vector<Batch>& batches, uint32_t first_page, uint32_t count);

// One step of one sequence, with no outputs. Its pages are out of order, as those of a long-lived cache are.
Batch batch_of(std::vector<int32_t> tokens, uint32_t first_page, uint32_t first_position);

}  // namespace surefoot::verification
