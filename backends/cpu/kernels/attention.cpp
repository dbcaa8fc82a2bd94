// Fused attention, a page of the KV cache at a time, with a running softmax in place of a matrix of scores.
//
// All the queries that share a KV head are rows of the same two products, so each page is read once for all of them.
// Prefill is bound by multiply-adds, and decode by the memory that the cache lies in.

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/step.h"
#include "cpu/kernels/float_multiply.h"
#include "cpu/kernels/vector_math.h"

namespace surefoot::cpu {
namespace {

using backend::kPageTokens;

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

}  // namespace

size_t value_stride(size_t head_size) { return rounded_up(head_size, 2 * kLanes); }

void attend_to_page(const AttentionState& state, const Half* head, const Half* next, const Visible* visible,
                    Visible used) {
  const size_t stride = value_stride(state.head_size);
  for (size_t query = 0; query < state.queries; ++query) {
    for (size_t at = 0; at < kPageTokens; at += kLanes) store(state.scores[query] + at, splat(0));
  }
  // The values are fetched while the keys are multiplied, and the next keys while the values are.
  const Half* values = head + (state.head_size * kPageTokens);
  const auto bytes_between = [](const Half* from, const Half* to) {
    return reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from);
  };
  multiply_floats<Half, true>(
      {state.scaled_queries, head, kPageTokens, kLanes, state.head_size, state.scores, bytes_between(head, values)},
      state.queries, rounded_up(used.end, 2 * kLanes));
  for (size_t query = 0; query < state.queries; ++query) weigh(state, query, visible[query]);
  multiply_floats<Half, true>({.a = {state.scores.data + used.begin, state.scores.stride},
                               .b = values + (used.begin * stride),
                               .b_stride = stride,
                               .b_vector_stride = kLanes,
                               .depth = used.end - used.begin,
                               .c = state.sums,
                               .ahead = bytes_between(values, next)},
                              state.queries, stride);
}

}  // namespace surefoot::cpu
