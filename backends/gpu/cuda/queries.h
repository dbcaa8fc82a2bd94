// What the attention kernels share: a block's queries, the pages that they see, and where their results go.
//
// A block takes queries of one sequence that share a KV head, so that a page is read once for all of them. Where that
// makes too few blocks, as in decode, the grid's z splits the pages, and `merge` joins the shares. Scores are kept in
// units of ln 2.
#pragma once

#include "gpu/cuda/common.h"

namespace surefoot::gpu::cuda {

// The peak before any score. It is finite, so that a score of minus infinity gets a weight of 0.
inline constexpr float kNoPeak = -1e30F;

struct AttentionArguments {
  Header header;
  Pointer<const uint32_t> tables;
  Pointer<const float> x;
  Pointer<const Quad> cache;  // As cache.h says.
  // With splits: [row][head][split], each the head's sums, then their peak and their total weight.
  Pointer<float> result;
  uint32_t over_frames;  // All the rows are then one span, and see the same positions.
  uint32_t first_group;
  Rotation rotation;
  uint32_t heads;
  uint32_t head_size;
  uint32_t sharing;  // Query heads for each KV head.
  uint32_t first_head;
  uint32_t head_quads;
  uint32_t pages;
  uint32_t window;
  float scale;
  uint32_t splits;
  uint32_t rows;
  float cap;  // Of the scores before their scale, or 0.
};

// Queries are counted through the span, row by row and then head by head. Those past its end repeat its last.
class Queries {
 public:
  // The positions that a query sees.
  struct Sight {
    uint32_t first;
    uint32_t last;

    [[nodiscard]] SUREFOOT_DEVICE bool has(uint32_t position) const { return position >= first && position <= last; }
  };

  // Where a query's results go, in a form that suits the count of splits.
  struct Result {
    Pointer<float> features;
    float factor;

    SUREFOOT_DEVICE void store(uint32_t feature, float sum) const { features[feature] = sum * factor; }
  };

  SUREFOOT_DEVICE Queries(const AttentionArguments& arguments, uint32_t most) : a_(arguments) {
    uint32_t tile = a_.first_group + block_x();
    const uint32_t spans = a_.over_frames != 0 ? 1 : a_.header.span_count();
    for (uint32_t i = 0; i < spans && count_ == 0; ++i) {
      span_ = a_.over_frames == 0
                  ? a_.header.span(i)
                  : sfp_span{0, a_.header.count(a_.rows), a_.header.frame_count() - 1, a_.header.frame_page_table()};
      const uint32_t all = span_.rows * a_.sharing;
      first_ = tile * most;
      if (first_ < all) count_ = lesser(most, all - first_);
      tile -= parts_of(all, most);
    }
    if (count_ == 0) return;
    last_position_ = sight_of(count_ - 1).last;
    const uint32_t first_page = sight_of(0).first / kPageTokens;
    const uint32_t each = (((last_position_ / kPageTokens) - first_page) / a_.splits) + 1;
    first_page_ = first_page + (block_z() * each);
    end_page_ = lesser(first_page_ + each, (last_position_ / kPageTokens) + 1);
  }

  [[nodiscard]] SUREFOOT_DEVICE uint32_t count() const { return count_; }
  [[nodiscard]] SUREFOOT_DEVICE uint32_t octets() const { return parts_of(a_.head_size, 8); }
  [[nodiscard]] SUREFOOT_DEVICE float scale() const { return a_.scale * 1.44269504F; }

  // The block's share of the sequence's pages.
  [[nodiscard]] SUREFOOT_DEVICE uint32_t first_page() const { return first_page_; }
  [[nodiscard]] SUREFOOT_DEVICE uint32_t end_page() const { return end_page_; }

  // How many of a page's positions are written. What lies past them may be anything, NaN too.
  [[nodiscard]] SUREFOOT_DEVICE uint32_t filled(uint32_t page) const {
    return page < end_page_ ? lesser(kPageTokens, last_position_ + 1 - (page * kPageTokens)) : 0;
  }

  // Its values follow.
  [[nodiscard]] SUREFOOT_DEVICE Pointer<const Quad> keys_of(uint32_t page) const {
    const uint32_t stored = page < end_page_ ? a_.tables[a_.pages + span_.page_table + page] : 0;
    return a_.cache + ((block_y() * a_.head_quads) + (stored * 2 * kPageTokens * octets()));
  }

  [[nodiscard]] SUREFOOT_DEVICE Sight sight_of(uint32_t query) const {
    const uint32_t last = span_.first_position + (a_.over_frames != 0 ? 0 : span_row(query));
    return {a_.window == 0 || last < a_.window ? 0 : last + 1 - a_.window, last};
  }

  // Features 4 * quad and on, after the rope, and zeros past the head's end.
  [[nodiscard]] SUREFOOT_DEVICE Floats features(uint32_t query, uint32_t quad) const {
    const Pointer<const float> head = a_.x + (head_index(query) * a_.head_size);
    const uint32_t row = span_.first_row + span_row(query);
    Floats values;
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 4; ++i) {
      values[i] = (quad * 4) + i < a_.head_size ? a_.rotation.of(head, (quad * 4) + i, row, a_.tables) : 0;
    }
    return values;
  }

  // One of a query's threads `leads`, and stores what `merge` needs besides the sums.
  [[nodiscard]] SUREFOOT_DEVICE Result result_of(uint32_t query, float peak, float total, bool leads) const {
    if (a_.splits == 1) return {a_.result + (head_index(query) * a_.head_size), 1 / total};
    const Pointer<float> share = a_.result + (((head_index(query) * a_.splits) + block_z()) * (a_.head_size + 2));
    if (leads) {
      share[a_.head_size] = peak;
      share[a_.head_size + 1] = total;
    }
    return {share, 1};
  }

 private:
  [[nodiscard]] SUREFOOT_DEVICE uint32_t in_span(uint32_t query) const { return first_ + lesser(query, count_ - 1); }
  [[nodiscard]] SUREFOOT_DEVICE uint32_t span_row(uint32_t query) const { return in_span(query) / a_.sharing; }

  [[nodiscard]] SUREFOOT_DEVICE uint32_t head_index(uint32_t query) const {
    const uint32_t head = ((a_.first_head + block_y()) * a_.sharing) + (in_span(query) % a_.sharing);
    return ((span_.first_row + span_row(query)) * a_.heads) + head;
  }

  const AttentionArguments& a_;
  sfp_span span_ = {};
  uint32_t first_ = 0;
  uint32_t count_ = 0;
  uint32_t last_position_ = 0;
  uint32_t first_page_ = 0;
  uint32_t end_page_ = 0;
};

}  // namespace surefoot::gpu::cuda
