// Fused attention, a page of the KV cache at a time, with a running softmax in place of a matrix of scores.
//
// All the queries that share a KV head are rows of the same two products, so each page is read once for all of them.
// Prefill is bound by multiply-adds, and decode by the memory that the cache lies in.

#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/kernels/cached_heads.h"
#include "cpu/kernels/vector_math.h"

namespace surefoot::cpu {
namespace {

// Turns a query's scores into weights, and rescales what it has so far if its largest score has grown.
void weigh(const AttentionState& state, size_t query, Visible visible) {
  float* scores = state.scores[query];
  constexpr float kHidden = -std::numeric_limits<float>::infinity();
  std::fill(scores, scores + visible.begin, kHidden);
  std::fill(scores + visible.end, scores + kPageTokens, kHidden);

  float& largest = state.largest[query];
  Floats lanes = splat(largest);
  for (size_t at = 0; at < kPageTokens; at += kLanes) lanes = larger(load(scores + at), lanes);
  if (const float found = largest_of(lanes); found > largest) {
    const float shrink = std::exp(largest - found);
    float* sums = state.sums[query];
    for (size_t c = 0; c < state.head_size; c += kLanes) store(sums + c, multiply(load(sums + c), splat(shrink)));
    state.totals[query] *= shrink;
    largest = found;
  }

  const Floats shift = splat(-largest);
  Floats total = splat(0);
  for (size_t at = 0; at < kPageTokens; at += kLanes) {
    const Floats weights = exponential(add(load(scores + at), shift));
    store(scores + at, weights);
    total = add(total, weights);
  }
  state.totals[query] += sum_of(total);
}

template <typename Head>
constexpr HeadKernels kHeadKernels{
    .bytes = Head::bytes,
    .write = [](std::byte* head, size_t size, size_t slot, const float* key,
                const float* value) { Head(head, size).write(slot, key, value); },
    .attend =
        [](const AttentionState& state, std::byte* page, const std::byte* next, const Visible* visible, Visible used) {
          const Head head(page, state.head_size);
          head.score(state, used);
          if (state.cap != 0) cap_rows(state.scores, state.cap, state.queries, kPageTokens);
          for (size_t query = 0; query < state.queries; ++query) weigh(state, query, visible[query]);
          head.add_values(state, used, next);
        }};

}  // namespace

size_t value_stride(size_t head_size) { return rounded_up(head_size, 2 * kLanes); }

const HeadKernels* head_kernels_for(Format format) {
  if (format == Format::kF16) return &kHeadKernels<HalfHead>;
  return format == Format::kQ8_0 ? &kHeadKernels<ByteHead> : nullptr;
}

}  // namespace surefoot::cpu
