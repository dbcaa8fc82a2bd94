// One head's part of a page of the KV cache, in each format: its layout, how it is written, and attention's two
// products over it.
//
// Keys lie as [feature][position], so that a vector holds the scores of several positions. Values follow them, as
// [position][value_stride]. The values are fetched while the keys are multiplied, and the next keys while the values
// are.
#pragma once

#include <algorithm>
#include <array>

#include "common/step.h"
#include "cpu/kernels/float_multiply.h"
#include "quant/encode.h"
#include "quant/simple_blocks.h"

namespace surefoot::cpu {

using backend::kPageTokens;

inline size_t bytes_between(const void* from, const void* to) {
  return reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from);
}

inline void clear_scores(Rows scores, size_t queries) {
  for (size_t query = 0; query < queries; ++query) {
    for (size_t at = 0; at < kPageTokens; at += kLanes) store(scores[query] + at, splat(0));
  }
}

class HalfHead {
 public:
  static size_t bytes(size_t size) { return kPageTokens * (size + value_stride(size)) * sizeof(Half); }

  HalfHead(std::byte* head, size_t size)
      : size_(size), keys_(reinterpret_cast<Half*>(head)), values_(keys_ + (size * kPageTokens)) {}

  void write(size_t slot, const float* key, const float* value) const {
    for (size_t first = 0; first < size_; first += kLanes) {
      const size_t count = std::min<size_t>(kLanes, size_ - first);
      Half halves[kLanes];
      store(halves, load(key + first));
      for (size_t c = 0; c < count; ++c) keys_[((first + c) * kPageTokens) + slot] = halves[c];
      store(halves, load(value + first));
      std::copy_n(halves, count, values_ + (slot * value_stride(size_)) + first);
    }
  }

  void score(const AttentionState& state, Visible used) const {
    clear_scores(state.scores, state.queries);
    multiply_floats<Half, true>(
        {state.scaled_queries, keys_, kPageTokens, kLanes, size_, state.scores, bytes_between(keys_, values_)},
        state.queries, rounded_up(used.end, 2 * kLanes));
  }

  void add_values(const AttentionState& state, Visible used, const std::byte* next) const {
    const size_t stride = value_stride(size_);
    multiply_floats<Half, true>({.a = {state.scores.data + used.begin, state.scores.stride},
                                 .b = values_ + (used.begin * stride),
                                 .b_stride = stride,
                                 .b_vector_stride = kLanes,
                                 .depth = used.end - used.begin,
                                 .c = state.sums,
                                 .ahead = bytes_between(values_, next)},
                                state.queries, stride);
  }

 private:
  size_t size_;
  Half* keys_;
  Half* values_;
};

// Q8_0, with a block for every 32 features of a position. The blocks' scales lie after the keys' codes, as
// [block][position], and likewise after the values'. They meet the scores and the weights, not each code.
class ByteHead {
  static constexpr size_t kBlock = Q8_0::kShape.weights;
  static_assert(kBlock % (size_t{2} * kLanes) == 0, "value_stride must be the head's size");

 public:
  static size_t bytes(size_t size) { return 2 * kPageTokens * (size / kBlock) * Q8_0::kShape.bytes; }

  ByteHead(std::byte* head, size_t size)
      : size_(size), keys_(reinterpret_cast<int8_t*>(head)), values_(keys_ + (bytes(size) / 2)) {}

  void write(size_t slot, const float* key, const float* value) const {
    for (size_t first = 0; first < size_; first += kBlock) {
      const Block key_block = encoded(key + first);
      scales(keys_, first)[slot] = key_block.scale;
      for (size_t c = 0; c < kBlock; ++c) keys_[((first + c) * kPageTokens) + slot] = key_block.codes[c];
      const Block value_block = encoded(value + first);
      scales(values_, first)[slot] = value_block.scale;
      std::ranges::copy(value_block.codes, values_ + (slot * size_) + first);
    }
  }

  void score(const AttentionState& state, Visible used) const {
    const size_t ahead = bytes_between(keys_, values_);
    clear_scores(state.scores, state.queries);
    for (size_t first = 0; first < size_; first += kBlock) {
      clear_scores(state.spare, state.queries);
      multiply_floats<int8_t, true>({.a = {state.scaled_queries.data + first, state.scaled_queries.stride},
                                     .b = keys_ + (first * kPageTokens),
                                     .b_stride = kPageTokens,
                                     .b_vector_stride = kLanes,
                                     .depth = kBlock,
                                     .c = state.spare,
                                     .ahead = ahead},
                                    state.queries, rounded_up(used.end, 2 * kLanes));
      for_each_scale(scales(keys_, first), ahead, state.queries, [&](size_t query, size_t at, Floats scale) {
        float* scores = state.scores[query] + at;
        store(scores, multiply_add(load(state.spare[query] + at), scale, load(scores)));
      });
    }
  }

  void add_values(const AttentionState& state, Visible used, const std::byte* next) const {
    const size_t ahead = bytes_between(values_, next);
    for (size_t first = 0; first < size_; first += kBlock) {
      for_each_scale(scales(values_, first), ahead, state.queries, [&](size_t query, size_t at, Floats scale) {
        store(state.spare[query] + at, multiply(load(state.scores[query] + at), scale));
      });
      multiply_floats<int8_t, true>({.a = {state.spare.data + used.begin, state.spare.stride},
                                     .b = values_ + (used.begin * size_) + first,
                                     .b_stride = size_,
                                     .b_vector_stride = kLanes,
                                     .depth = used.end - used.begin,
                                     .c = {state.sums.data + first, state.sums.stride},
                                     .ahead = ahead},
                                    state.queries, kBlock);
    }
  }

 private:
  struct Block {
    Half scale;
    std::array<int8_t, kBlock> codes;
  };
  static_assert(sizeof(Block) == Q8_0::kShape.bytes);

  static Block encoded(const float* features) {
    Block block{};
    encode(Format::kQ8_0, {features, kBlock}, reinterpret_cast<std::byte*>(&block));
    return block;
  }

  // Those of the block that starts at feature `first`, for each position.
  [[nodiscard]] Half* scales(int8_t* codes, size_t first) const {
    return reinterpret_cast<Half*>(codes + (size_ * kPageTokens)) + (first / kBlock * kPageTokens);
  }

  template <typename Use>
  static void for_each_scale(const Half* scales, size_t ahead, size_t queries, Use use) {
    for (size_t at = 0; at < kPageTokens; at += kLanes) {
      prefetch(reinterpret_cast<const std::byte*>(scales + at), ahead);
      const Floats scale = load(scales + at);
      for (size_t query = 0; query < queries; ++query) use(query, at, scale);
    }
  }

  size_t size_;
  int8_t* keys_;
  int8_t* values_;
};

}  // namespace surefoot::cpu
