#include "verify/steps.h"

#include <numeric>

namespace surefoot::verification {

Batch batch_of(std::vector<int32_t> tokens, uint32_t first_page, uint32_t first_position) {
  const auto rows = static_cast<uint32_t>(tokens.size());
  Batch batch{.tokens = std::move(tokens), .spans = {{.rows = rows, .first_position = first_position}}};
  for (uint32_t page = 0; page * SFP_PAGE_TOKENS < first_position + rows; ++page) {
    batch.pages.push_back(first_page + (page ^ 1U));
  }
  return batch;
}

std::vector<Batch> Steps::batches(uint32_t first_page, uint32_t history) const {
  const auto prompt = static_cast<uint32_t>(tokens.size() - 1);
  Batch prefill = batch_of({tokens.begin(), tokens.end() - 1}, first_page, history);
  prefill.outputs.resize(kOutputRows - 1);
  std::iota(prefill.outputs.begin(), prefill.outputs.end(), prompt - (kOutputRows - 1));
  Batch decode = batch_of({tokens.back()}, first_page, history + prompt);
  decode.outputs = {0};
  std::vector<Batch> both = {prefill, decode};
  if (hears && history == 0) add_frames(both, first_page + (kMaxTokens / SFP_PAGE_TOKENS), prompt + 1);
  return both;
}

void add_frames(std::vector<Batch>& batches, uint32_t first_page, uint32_t count) {
  const std::vector<uint32_t> pages = batch_of(std::vector<int32_t>(count), first_page, 0).pages;
  for (Batch& batch : batches) {
    batch.frames = {count, static_cast<uint32_t>(batch.pages.size()), &batch == &batches.front() ? 1U : 0U};
    batch.pages.insert(batch.pages.end(), pages.begin(), pages.end());
  }
}

}  // namespace surefoot::verification
