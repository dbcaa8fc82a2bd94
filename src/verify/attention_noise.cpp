// The noise of attention. An error d in the score of a position moves the result by d * share * (value - result), and
// an error in its value moves the result by that error times its share.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "quant/encode.h"
#include "verify/noise.h"

namespace surefoot::verification {
namespace {

// One head of one query, and the positions that it sees.
class HeadNoise {
 public:
  struct Place {
    size_t row;
    size_t column;     // Of the head, in the queries and the result.
    size_t kv_column;  // In the keys and the values.
    size_t size;
    size_t first_position;
    size_t positions;
  };

  HeadNoise(const Operands& in, Place place, double scale, double cap)
      : in_(in), place_(place), scale_(scale), cap_(cap) {
    const std::span<const float> query = own(in.x->values);
    for (size_t seen = 0; seen < place.positions; ++seen) {
      const std::span<const float> key = cached(in.keys->values, seen);
      double score = 0;
      for (size_t c = 0; c < place.size; ++c) score += double{query[c]} * key[c];
      scores_.push_back(cap != 0 ? cap * std::tanh(score * scale / cap) : score * scale);
      slopes_.push_back(cap != 0 ? 1 - squared(scores_.back() / cap) : 1);
    }
    largest_ = std::ranges::max(scores_);
    double total = 0;
    for (const double score : scores_) total += shares_.emplace_back(std::exp(score - largest_));
    for (size_t seen = 0; seen < place.positions; ++seen) {
      shares_[seen] /= total;
      const std::span<const float> key = cached(in.keys->values, seen);
      const std::span<const float> value = cached(in.values->values, seen);
      for (size_t c = 0; c < place.size; ++c) {
        mean_key_[c] += shares_[seen] * slopes_[seen] * key[c];
        mean_size_[c] += shares_[seen] * std::abs(value[c]);
      }
    }
  }

  // `step` and `smallest` are of the cache's format.
  void add_to(Estimate& result, size_t track, double step, double smallest) const {
    const double relative = even_noise(step) + (static_cast<double>(place_.size) * even_noise(kFloatStep));
    const std::span<const float> query = own(in_.x->values);
    const std::span<const float> query_noise = own(in_.x->variances[track]);
    const std::span<const float> out = own(result.values);
    std::vector<double> sums(place_.size);
    for (size_t seen = 0; seen < place_.positions; ++seen) {
      const std::span<const float> key = cached(in_.keys->values, seen);
      const std::span<const float> key_noise = cached(in_.keys->variances[track], seen);
      // What an error in the query adds to all the scores alike changes no share.
      double dot_noise = 0;
      for (size_t c = 0; c < place_.size; ++c) {
        dot_noise +=
            (squared(slopes_[seen] * query[c]) * ((relative * squared(key[c])) + even_noise(smallest) + key_noise[c])) +
            (query_noise[c] * squared((slopes_[seen] * key[c]) - mean_key_[c]));
      }
      const double exponent = std::abs(scores_[seen]) + std::abs(largest_);
      const double score_noise =
          (squared(scale_) * dot_noise) + even_noise(((4 + (2 * exponent)) * kFloatStep) + (kCapStep * cap_));

      const std::span<const float> value = cached(in_.values->values, seen);
      const std::span<const float> value_noise = cached(in_.values->variances[track], seen);
      const double weight = squared(shares_[seen]);
      for (size_t c = 0; c < place_.size; ++c) {
        sums[c] +=
            weight * ((score_noise * squared(value[c] - out[c])) + (relative * squared(value[c])) + value_noise[c]);
      }
    }

    // Roundings towards zero do not average out over the positions.
    const double drift = step + (static_cast<double>(8 + place_.positions) * kFloatStep);
    const std::span<float> variances = result.variances[track].row(place_.row).subspan(place_.column, place_.size);
    for (size_t c = 0; c < place_.size; ++c) {
      variances[c] += static_cast<float>(sums[c] + bounded_noise((drift * mean_size_[c]) + smallest));
    }
  }

  // Rounding to whole numbers, where a query and a key are 2^15 long, a feature of a page's values is 2^14 long, and
  // a page's largest weight is 2^14.
  void add_word_noise_to(Estimate& result) const {
    const std::span<const float> out = own(result.values);
    const double query_squares = squares_of(own(in_.x->values));
    std::vector<double> sums(place_.size);
    for (size_t first = 0; first < place_.positions; first += SFP_PAGE_TOKENS) {
      const auto shares =
          std::span(shares_).subspan(first, std::min<size_t>(SFP_PAGE_TOKENS, place_.positions - first));
      const double weight_noise = even_noise(0x1p-14 * std::ranges::max(shares));
      std::vector<double> lengths(place_.size);
      double share_squares = 0;
      for (size_t i = 0; i < shares.size(); ++i) {
        const double key_squares = squares_of(cached(in_.keys->values, first + i));
        const double score_noise = 2 * even_noise(0x1p-15 * scale_) * query_squares * key_squares;
        const std::span<const float> value = cached(in_.values->values, first + i);
        share_squares += squared(shares[i]);
        for (size_t c = 0; c < place_.size; ++c) {
          sums[c] += ((squared(shares[i]) * score_noise) + weight_noise) * squared(value[c] - out[c]);
          lengths[c] += squared(value[c]);
        }
      }
      for (size_t c = 0; c < place_.size; ++c) sums[c] += share_squares * even_noise(0x1p-14) * lengths[c];
    }
    for (Matrix& track : result.variances) {
      for (size_t c = 0; c < place_.size; ++c) track.row(place_.row)[place_.column + c] += static_cast<float>(sums[c]);
    }
  }

 private:
  static double squares_of(std::span<const float> values) {
    return std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  }

  [[nodiscard]] std::span<const float> own(const Matrix& matrix) const {
    return matrix.row(place_.row).subspan(place_.column, place_.size);
  }

  [[nodiscard]] std::span<const float> cached(const Matrix& matrix, size_t seen) const {
    return matrix.row(place_.first_position + seen).subspan(place_.kv_column, place_.size);
  }

  const Operands& in_;
  Place place_;
  double scale_;
  double cap_;
  double largest_ = 0;
  std::vector<double> scores_;
  std::vector<double> slopes_;  // Of the cap, at each score.
  std::vector<double> shares_;
  std::vector<double> mean_key_ = std::vector<double>(place_.size);
  std::vector<double> mean_size_ = std::vector<double>(place_.size);
};

// What a cache in Q8_0 holds. Its rounding is part of the op's meaning, so equal inputs give equal codes and no noise.
// Where a block's inputs differ at all, either side may take the other code, and the two roundings count as
// independent.
Estimate stored_in_blocks(Estimate stored) {
  const auto& format = info(Format::kQ8_0);
  std::vector<std::byte> block(format.block_bytes);
  for (size_t first = 0; first < stored.values.values.size(); first += format.block_weights) {
    const std::span<float> values = std::span(stored.values.values).subspan(first, format.block_weights);
    const auto [least, most] = std::ranges::minmax(values);
    const double step = std::max(-least, most) / 127.0;
    encode(Format::kQ8_0, values, block.data());
    decode(Format::kQ8_0, block.data(), values);
    for (Matrix& track : stored.variances) {
      const std::span<float> noise = std::span(track.values).subspan(first, format.block_weights);
      if (std::ranges::max(noise) == 0) continue;
      for (float& variance : noise) variance += static_cast<float>(2 * even_noise(step / 2));
    }
  }
  return stored;
}

}  // namespace

void add_attention_noise(const sfp_op& op, const sfp_cache_layer& layer, const Operands& operands,
                         Arithmetic arithmetic, const Control& control, Estimate& result) {
  if (Format{layer.format} == Format::kQ8_0) {
    const Estimate keys = stored_in_blocks(*operands.keys);
    const Estimate values = stored_in_blocks(*operands.values);
    add_attention_noise(op, {layer.heads, layer.head_size, static_cast<uint32_t>(Format::kF32)},
                        {.x = operands.x, .keys = &keys, .values = &values}, arithmetic, control, result);
    return;
  }
  const bool in_halves = Format{layer.format} == Format::kF16;
  const size_t rows = result.values.rows();
  const size_t heads = op.columns / layer.head_size;
  for (size_t row = 0; row < rows; ++row) {
    control.stop_if_cancelled();
    const size_t end = operands.keys->values.rows() - (op.over_frames != 0 ? 0 : rows - row - 1);
    const size_t positions = op.window == 0 ? end : std::min<size_t>(end, op.window);
    for (size_t head = 0; head < heads; ++head) {
      const size_t kv_head = head / (heads / layer.heads);
      const HeadNoise noise(
          operands,
          {row, head * layer.head_size, kv_head * layer.head_size, layer.head_size, end - positions, positions},
          op.scale, op.cap);
      if (arithmetic.words && op.over_frames != 0) noise.add_word_noise_to(result);
      for (size_t track = 0; track < result.variances.size(); ++track) {
        noise.add_to(result, track, in_halves ? kHalfStep : 0, in_halves ? kSmallestHalf : 0);
      }
    }
  }
}

}  // namespace surefoot::verification
