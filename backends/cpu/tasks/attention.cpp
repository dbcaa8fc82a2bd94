// Writing the KV cache, and sharing out attention over it.
//
// An item is one KV head, a block of tokens with all their queries for that head, and a range of positions. A span
// that is a single block, as in decode, has its positions split so that every thread finds work, and the parts are
// joined afterwards. The splits depend on the positions alone, so the result does not depend on the thread count.

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "cpu/tasks/tasks.h"

namespace surefoot::cpu {
namespace {

using backend::first_visible;
using backend::kPageTokens;

constexpr size_t kBlockQueries = 48;
// A step with drafts is one block, and so gives just what steps of one token would.
constexpr size_t kLeastBlockRows = 8;
// Over frames, many queries have a kernel of their own, which takes more of them at once.
constexpr size_t kLeastForBands = 24;
constexpr size_t kMostForBands = 384;
constexpr size_t kSplitPositions = 8 * kPageTokens;

class Attention {
 public:
  Attention(Program& program, const sfp_op& op, Buffer& out)
      : program_(program),
        op_(op),
        layer_(program.cache->layer(op.layer)),
        queries_(*program.input(op, 0)),
        out_(out),
        group_(op.columns / (layer_.heads * layer_.head_size)),
        block_rows_(std::max(kLeastBlockRows, kBlockQueries / group_)),
        width_(value_stride(layer_.head_size)) {}

  [[nodiscard]] size_t scratch_bytes() const {
    const size_t floats = result_floats(block_rows_) + (block_rows_ * group_ * (width_ + (2 * kPageTokens)));
    return std::max((floats * sizeof(float)) + (block_rows_ * group_ * sizeof(Visible)),
                    goes_by_bands(kMostForBands) ? frame_kernels()->scratch_bytes(kMostForBands, layer_.head_size) : 0);
  }

  size_t plan() {
    parts_.clear();
    joins_.clear();
    size_t partial_floats = 0;
    const backend::Step& step = program_.step;
    // Over frames, all the queries see the same pages, whatever their sequence.
    const sfp_span all{.rows = static_cast<uint32_t>(step.count(op_.rows))};
    if (goes_by_bands(all.rows)) {
      for (size_t first = 0; first < all.rows; first += kMostForBands) {
        parts_.push_back({first, std::min(kMostForBands, all.rows - first), 0, step.frames.count, kWhole});
      }
      return parts_.size() * layer_.heads;
    }
    for (const sfp_span& span : op_.over_frames != 0 ? std::span(&all, 1) : std::span(step.spans)) {
      // The last blocks see the most positions, so they start first.
      for (size_t block = divided_up(span.rows, block_rows_); block-- > 0;) {
        const size_t skipped = block * block_rows_;
        const size_t rows = std::min(block_rows_, span.rows - skipped);
        const size_t begin = first_visible(step.viewpoint(op_, span.first_row + skipped).position, op_.window);
        const size_t end = step.viewpoint(op_, span.first_row + skipped + rows - 1).position + 1;
        const size_t first_split = begin / kSplitPositions;
        const size_t splits = divided_up(end, kSplitPositions) - first_split;
        if (span.rows > block_rows_ || splits == 1) {
          parts_.push_back({span.first_row + skipped, rows, begin, end, kWhole});
          continue;
        }
        joins_.push_back({parts_.size(), splits});
        for (size_t split = first_split; split < first_split + splits; ++split) {
          parts_.push_back({span.first_row, rows, std::max(begin, split * kSplitPositions),
                            std::min(end, (split + 1) * kSplitPositions), partial_floats});
          partial_floats += layer_.heads * result_floats(rows);
        }
      }
    }
    if (program_.partial_attention.size() < partial_floats) program_.partial_attention.resize(partial_floats);
    return parts_.size() * layer_.heads;
  }

  void attend(size_t item, std::byte* scratch) const {
    const Part& part = parts_[item % parts_.size()];
    const size_t head = item / parts_.size();
    if (goes_by_bands(program_.step.count(op_.rows))) return attend_by_bands(part, head, scratch);
    const size_t queries = part.rows * group_;
    auto* floats = reinterpret_cast<float*>(scratch);
    AttentionState state = state_at(floats, part.rows);
    state.scaled_queries = {floats + result_floats(part.rows), width_};
    state.scores = {state.scaled_queries[queries], kPageTokens};
    state.spare = {state.scores[queries], kPageTokens};
    auto* visible = reinterpret_cast<Visible*>(state.spare[queries]);

    std::fill_n(floats, result_floats(part.rows), 0.0F);
    std::fill_n(state.largest, queries, std::numeric_limits<float>::lowest());
    for (size_t query = 0; query < queries; ++query) {
      const float* from = features(queries_, part, head, query);
      for (size_t c = 0; c < layer_.head_size; ++c) state.scaled_queries[query][c] = from[c] * op_.scale;
    }

    const backend::Step::Row first = program_.step.viewpoint(op_, part.first_row);
    for (size_t start = part.begin / kPageTokens * kPageTokens; start < part.end; start += kPageTokens) {
      const auto within = [&](size_t position) {
        return static_cast<uint32_t>(std::clamp(position, start, start + kPageTokens) - start);
      };
      for (size_t row = 0; row < part.rows; ++row) {
        const size_t position = first.position + (op_.over_frames != 0 ? 0 : row);
        std::fill_n(visible + (row * group_), group_,
                    Visible{within(first_visible(position, op_.window)), within(position + 1)});
      }
      layer_.kernels->attend(state, head_at(first, start, head),
                             head_at(first, std::min(start + kPageTokens, part.end - 1), head), visible,
                             {within(part.begin), within(part.end)});
    }

    if (part.partial == kWhole) {
      write_out(state, part, head);
    } else {
      std::copy_n(floats, result_floats(part.rows), partial(part, head));
    }
  }

  [[nodiscard]] size_t join_items() const { return joins_.size() * layer_.heads; }

  // Folds the later parts into the first.
  void join(size_t item) const {
    const Join& join = joins_[item / layer_.heads];
    const size_t head = item % layer_.heads;
    const Part& first = parts_[join.first_part];
    const AttentionState all = state_at(partial(first, head), first.rows);
    for (size_t i = 1; i < join.parts; ++i) {
      const AttentionState next = state_at(partial(parts_[join.first_part + i], head), first.rows);
      for (size_t query = 0; query < all.queries; ++query) {
        const float largest = std::max(all.largest[query], next.largest[query]);
        const float kept = std::exp(all.largest[query] - largest);
        const float added = std::exp(next.largest[query] - largest);
        all.largest[query] = largest;
        all.totals[query] = (all.totals[query] * kept) + (next.totals[query] * added);
        for (size_t c = 0; c < layer_.head_size; ++c) {
          all.sums[query][c] = (all.sums[query][c] * kept) + (next.sums[query][c] * added);
        }
      }
    }
    write_out(all, first, head);
  }

 private:
  static constexpr size_t kWhole = SIZE_MAX;

  struct Part {
    size_t first_row;
    size_t rows;
    size_t begin;  // Positions.
    size_t end;
    size_t partial;  // Where its results wait to be joined, or kWhole.
  };

  struct Join {
    size_t first_part;
    size_t parts;
  };

  [[nodiscard]] std::byte* head_at(const backend::Step::Row& row, size_t position, size_t head) const {
    return program_.cache->head(program_.step.page_of(row, position), layer_, head);
  }

  [[nodiscard]] bool goes_by_bands(size_t rows) const {
    return frame_kernels() != nullptr && op_.over_frames != 0 && rows >= kLeastForBands && layer_.head_size % 4 == 0 &&
           layer_.format == Format::kF16;
  }

  void attend_by_bands(const Part& part, size_t head, std::byte* scratch) const {
    const backend::Step::Row last = program_.step.viewpoint(op_, 0);
    const auto head_in = [&](size_t page) {
      return reinterpret_cast<const Half*>(head_at(last, page * kPageTokens, head));
    };
    frame_kernels()->attend({.queries = {features(queries_, part, head, 0), queries_.stride},
                             .query_count = part.rows,
                             .head_size = layer_.head_size,
                             .scale = op_.scale,
                             .positions = part.end,
                             .head_in = std::cref(head_in),
                             .out = {features(out_, part, head, 0), out_.stride}},
                            scratch);
  }

  // A result is the sums, the largest scores and the totals of some rows' queries, in whole cache lines.
  [[nodiscard]] size_t result_floats(size_t rows) const { return rounded_up(rows * group_ * (width_ + 2), 16); }

  [[nodiscard]] AttentionState state_at(float* result, size_t rows) const {
    const size_t queries = rows * group_;
    float* largest = result + (queries * width_);
    return {.queries = queries,
            .head_size = layer_.head_size,
            .cap = op_.cap,
            .largest = largest,
            .totals = largest + queries,
            .sums = {result, width_}};
  }

  [[nodiscard]] float* partial(const Part& part, size_t head) const {
    return &program_.partial_attention[part.partial + (head * result_floats(part.rows))];
  }

  [[nodiscard]] float* features(const Buffer& buffer, const Part& part, size_t head, size_t query) const {
    return buffer.rows()[part.first_row + (query / group_)] + (((head * group_) + (query % group_)) * layer_.head_size);
  }

  void write_out(const AttentionState& state, const Part& part, size_t head) const {
    for (size_t query = 0; query < state.queries; ++query) {
      float* to = features(out_, part, head, query);
      const float scale = 1 / state.totals[query];
      for (size_t c = 0; c < layer_.head_size; ++c) to[c] = state.sums[query][c] * scale;
    }
  }

  Program& program_;
  const sfp_op& op_;
  const Cache::Layer& layer_;
  const Buffer& queries_;
  const Buffer& out_;
  size_t group_;  // Queries for each KV head.
  size_t block_rows_;
  size_t width_;
  std::vector<Part> parts_;
  std::vector<Join> joins_;
};

}  // namespace

// Items are heads: a key is scattered over cache lines that neighbouring positions share, so rows would collide.
void add_kv_write(Program& program, const sfp_op& op) {
  const Cache::Layer& layer = program.cache->layer(op.layer);
  Buffer& keys = *program.input(op, 0);
  Buffer& values = *program.input(op, 1);
  const auto write_head = [&](size_t head, std::byte* /*scratch*/) {
    const size_t size = layer.head_size;
    for (size_t r = 0; r < program.step.count(op.rows); ++r) {
      const backend::Step::Row row = program.step.row(op.rows, r);
      layer.kernels->write(program.cache->head(program.step.page_of(row, row.position), layer, head), size,
                           row.position % kPageTokens, keys.rows()[r] + (head * size),
                           values.rows()[r] + (head * size));
    }
  };
  program.schedule.add({.kernel = "kv_write",
                        .reads = {&keys, &values},
                        .writes = {&program.cache_order},
                        .plan = [&] { return program.step.count(op.rows) > 0 ? layer.heads : 0; },
                        .run = write_head});
}

void add_attention(Program& program, const sfp_op& op, Buffer& out) {
  const auto attention = std::make_shared<Attention>(program, op, out);
  program.schedule.add({.kernel = "attention",
                        .reads = {program.input(op, 0), &program.cache_order},
                        .writes = {&out, &program.partials_order},
                        .scratch_bytes = attention->scratch_bytes(),
                        .plan = [attention] { return attention->plan(); },
                        .run = [attention](size_t item, std::byte* scratch) { attention->attend(item, scratch); }});
  program.schedule.add({.kernel = "attention_join",
                        .reads = {&program.partials_order},
                        .writes = {&out},
                        .plan = [attention] { return attention->join_items(); },
                        .run = [attention](size_t item, std::byte*) { attention->join(item); }});
}

}  // namespace surefoot::cpu
