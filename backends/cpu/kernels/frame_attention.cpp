// Attention of many queries over the same positions, as in an encoder, in 16-bit integers.
//
// Each query has a vector lane of its own, so nothing in the softmax crosses lanes. A page is rounded once for all the
// queries, and both products take a pair of features or of positions in each instruction, which is twice the rate of
// floats and bounds the speed.
//
// Each query, each key and each feature of a page's values is scaled by its length, which keeps about 12 bits of a
// typical element and makes overflow impossible. Weights are scaled by their largest in the page.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "common/step.h"
#include "cpu/kernels/vector_math.h"
#include "quant/block.h"

namespace surefoot::cpu {
namespace {

using backend::kPageTokens;

// The register tile is four keys or features by a band of queries.
constexpr size_t kTileHeight = 4;
constexpr int kBandVectors = kWideFloatRows >= 4 ? 4 : 2;
constexpr size_t kBandQueries = size_t{kBandVectors} * kLanes;

constexpr float kScoreLength = 32700;
constexpr int kWeightBits = 14;
constexpr float kValueLength = 16000;  // A page's weights are at most 8 * 2^14 long.

struct IntBand {
  Ints at[kBandVectors];
};

struct FloatBand {
  Floats at[kBandVectors];
};

// Scores are in powers of two.
struct BandState {
  FloatBand query_scales;
  FloatBand largest;
  FloatBand totals;
};

// It counts the bytes that it would hand out when it has no memory.
struct FrameScratch {
  FrameScratch(std::byte* memory, size_t query_count, size_t head_size) {
    const size_t bands = divided_up(query_count, kBandQueries);
    const auto take = [&]<typename Element>(Element*& array, size_t count) {
      array = memory != nullptr ? reinterpret_cast<Element*>(memory + bytes) : nullptr;
      bytes += rounded_up(count * sizeof(Element), 64);
    };
    take(states, bands);
    take(queries, bands * head_size / 2);
    take(sums, bands * head_size);
    take(scores, std::max<size_t>(kPageTokens, head_size));
    take(weights, kPageTokens / 2);
    take(keys, head_size / 2 * kPageTokens);
    take(key_scales, kPageTokens);
    take(values, kPageTokens / 2 * value_stride(head_size));
    take(value_scales, value_stride(head_size));
  }

  size_t bytes = 0;
  BandState* states = nullptr;
  IntBand* queries = nullptr;  // [band][pair of features]
  FloatBand* sums = nullptr;   // [band][feature]
  FloatBand* scores = nullptr;
  IntBand* weights = nullptr;
  int32_t* keys = nullptr;  // [pair of features][position]
  float* key_scales = nullptr;
  int32_t* values = nullptr;  // [pair of positions][feature]
  float* value_scales = nullptr;
};

SUREFOOT_INLINE Ints paired(Ints low, Ints high) {
  return bit_or(bit_and(low, splat_int(0xFFFF)), shift_left(high, 16));
}

// Scales one vector of columns to `length`, and packs each two rows into one. A NaN reaches the scales.
template <typename Element>
void round_columns(const Element* from, size_t rows, size_t stride, float length, int32_t* to, float* scales) {
  Floats squares = splat(0);
  for (size_t row = 0; row < rows; ++row) {
    squares = multiply_add(load(from + (row * stride)), load(from + (row * stride)), squares);
  }
  store(scales, squares);
  for (int lane = 0; lane < kLanes; ++lane) scales[lane] = (std::sqrt(scales[lane]) * (1 / length)) + 1e-22F;
  const Floats multiplier = divide(splat(1), load(scales));
  const auto whole = [&](size_t row) {
    return row < rows ? rounded(multiply(load(from + (row * stride)), multiplier)) : splat_int(0);
  };
  for (size_t row = 0; row < rows; row += 2) {
    store(reinterpret_cast<float*>(to + (row / 2 * stride)), as_floats(paired(whole(row), whole(row + 1))));
  }
}

// Gives `use(row, vector, sum)` the sums over `depth` of a[k][row] times b[k].
template <typename Use>
SUREFOOT_INLINE void multiply_pairs(const int32_t* a, size_t stride, const IntBand* b, size_t depth, const Use& use) {
  Ints sums[kTileHeight][kBandVectors] = {};
  for (size_t k = 0; k < depth; ++k, a += stride) {
    const IntBand band = b[k];
    SUREFOOT_UNROLL
    for (size_t row = 0; row < kTileHeight; ++row) {
      const Ints pair = splat_int(load_unaligned<int32_t>(a + row));
      SUREFOOT_UNROLL
      for (int v = 0; v < kBandVectors; ++v) sums[row][v] = add_pair_products(sums[row][v], pair, band.at[v]);
    }
  }
  SUREFOOT_UNROLL
  for (size_t row = 0; row < kTileHeight; ++row) {
    SUREFOOT_UNROLL
    for (int v = 0; v < kBandVectors; ++v) use(row, v, to_floats(sums[row][v]));
  }
}

// 2^x, rounded, for x up to kWeightBits. The series is within 5e-5 of it, and nearer for the whole numbers.
SUREFOOT_INLINE Ints whole_power_of_two(Floats x) {
  x = larger(x, splat(-2));
  const Ints twos = rounded(x);
  const Floats rest = multiply_add(to_floats(twos), splat(-1), x);
  Floats series = splat(0.009666F);
  SUREFOOT_UNROLL
  for (const float coefficient : {0.055922F, 0.240223F, 0.693121F, 1.0F})
    series = multiply_add(series, rest, splat(coefficient));
  return rounded(as_floats(add(as_ints(series), shift_left(twos, 23))));
}

class FrameKernel {
 public:
  FrameKernel(const FrameAttention& job, std::byte* scratch)
      : job_(job), size_(job.head_size), own_(scratch, job.query_count, size_) {}

  void run() {
    const size_t bands = divided_up(job_.query_count, kBandQueries);
    for (size_t band = 0; band < bands; ++band) take_queries(band);
    for (size_t first = 0; first < job_.positions; first += kPageTokens) {
      filled_ = std::min<size_t>(kPageTokens, job_.positions - first);
      take_page(job_.head_in(first / kPageTokens));
      for (size_t band = 0; band < bands; ++band) attend(band);
    }
    for (size_t band = 0; band < bands; ++band) give_results(band);
  }

 private:
  [[nodiscard]] size_t queries_in(size_t band) const {
    return std::min(kBandQueries, job_.query_count - (band * kBandQueries));
  }

  void take_queries(size_t band) const {
    auto* turned = reinterpret_cast<float*>(own_.scores);
    std::fill_n(turned, size_ * kBandQueries, 0.0F);
    for (size_t query = 0; query < queries_in(band); ++query) {
      const float* from = job_.queries[(band * kBandQueries) + query];
      for (size_t c = 0; c < size_; ++c) turned[(c * kBandQueries) + query] = from[c];
    }
    BandState& state = own_.states[band];
    for (int v = 0; v < kBandVectors; ++v) {
      float scales[kLanes];
      round_columns(turned + (v * kLanes), size_, kBandQueries, kScoreLength,
                    reinterpret_cast<int32_t*>(&own_.queries[band * size_ / 2].at[v]), scales);
      state.query_scales.at[v] = multiply(load(scales), splat(job_.scale * std::numbers::log2e_v<float>));
      state.largest.at[v] = splat(-1e30F);
      state.totals.at[v] = multiply(load(scales), splat(0));  // NaN for a query that is not finite.
    }
    std::fill_n(own_.sums + (band * size_), size_, FloatBand{});
  }

  void take_page(const Half* head) const {
    for (size_t at = 0; at < filled_; at += kLanes) {
      round_columns(head + at, size_, kPageTokens, kScoreLength, own_.keys + at, own_.key_scales + at);
    }
    for (size_t c = 0; c < size_; c += kLanes) {
      round_columns(head + (size_ * kPageTokens) + c, filled_, value_stride(size_), kValueLength, own_.values + c,
                    own_.value_scales + c);
    }
    // Whole numbers cannot carry a key that is not finite to the result.
    float poison = 0;
    for (size_t at = 0; at < filled_; ++at) poison += own_.key_scales[at] * 0;
    for (size_t c = 0; c < size_; ++c) own_.value_scales[c] += poison;
  }

  // Sets the page's weights, and gives each query's largest score and its weights' total.
  void weigh(size_t band, FloatBand& peaks, FloatBand& totals) const {
    FloatBand* __restrict scores = own_.scores;
    for (size_t first = 0; first < filled_; first += kTileHeight) {
      const float* scales = own_.key_scales + first;
      multiply_pairs(
          own_.keys + first, kPageTokens, own_.queries + (band * size_ / 2), size_ / 2,
          [&](size_t row, int v, Floats sum) { scores[first + row].at[v] = multiply(sum, splat(scales[row])); });
    }
    FloatBand largest = scores[0];
    for (size_t at = 1; at < filled_; ++at) {
      SUREFOOT_UNROLL
      for (int v = 0; v < kBandVectors; ++v) largest.at[v] = larger(scores[at].at[v], largest.at[v]);
    }
    for (int v = 0; v < kBandVectors; ++v) {
      const Floats scale = own_.states[band].query_scales.at[v];
      const Floats shift = multiply(largest.at[v], splat(-1));
      const auto weight = [&](size_t at) {
        return whole_power_of_two(multiply_add(add(scores[at].at[v], shift), scale, splat(kWeightBits)));
      };
      Ints total = splat_int(0);
      for (size_t at = 0; at < filled_; at += 2) {
        const Ints pair = bit_or(weight(at), at + 1 < filled_ ? shift_left(weight(at + 1), 16) : splat_int(0));
        own_.weights[at / 2].at[v] = pair;
        total = add_pair_products(total, pair, splat_int(0x00010001));
      }
      peaks.at[v] = multiply(largest.at[v], scale);
      totals.at[v] = to_floats(total);
    }
  }

  void attend(size_t band) const {
    FloatBand peaks;
    FloatBand totals;
    weigh(band, peaks, totals);
    BandState& state = own_.states[band];
    FloatBand kept;
    FloatBand added;
    for (int v = 0; v < kBandVectors; ++v) {
      const Floats largest = larger(peaks.at[v], state.largest.at[v]);
      const auto share = [&](Floats peak) {
        return exponential(multiply(multiply_add(largest, splat(-1), peak), splat(std::numbers::ln2_v<float>)));
      };
      kept.at[v] = share(state.largest.at[v]);
      added.at[v] = share(peaks.at[v]);
      state.totals.at[v] = multiply_add(state.totals.at[v], kept.at[v], multiply(totals.at[v], added.at[v]));
      state.largest.at[v] = largest;
    }
    const size_t stride = value_stride(size_);
    for (size_t first = 0; first < size_; first += kTileHeight) {
      FloatBand* __restrict sums = own_.sums + (band * size_) + first;
      const float* scales = own_.value_scales + first;
      multiply_pairs(
          own_.values + first, stride, own_.weights, divided_up(filled_, 2), [&](size_t row, int v, Floats sum) {
            sums[row].at[v] =
                multiply_add(sums[row].at[v], kept.at[v], multiply(multiply(sum, splat(scales[row])), added.at[v]));
          });
    }
  }

  void give_results(size_t band) const {
    FloatBand* sums = own_.sums + (band * size_);
    for (int v = 0; v < kBandVectors; ++v) {
      const Floats scale = divide(splat(1), own_.states[band].totals.at[v]);
      for (size_t c = 0; c < size_; ++c) sums[c].at[v] = multiply(sums[c].at[v], scale);
    }
    for (size_t query = 0; query < queries_in(band); ++query) {
      float* to = job_.out[(band * kBandQueries) + query];
      for (size_t c = 0; c < size_; ++c) to[c] = reinterpret_cast<const float*>(&sums[c])[query];
    }
  }

  const FrameAttention& job_;
  size_t size_;
  FrameScratch own_;
  size_t filled_ = 0;  // The positions of the page in hand.
};

size_t frame_attention_scratch_bytes(size_t query_count, size_t head_size) {
  return FrameScratch(nullptr, query_count, head_size).bytes;
}

void attend_to_frames(const FrameAttention& job, std::byte* scratch) { FrameKernel(job, scratch).run(); }

}  // namespace

const FrameKernels* frame_kernels() {
  static constexpr FrameKernels kKernels{frame_attention_scratch_bytes, attend_to_frames};
  return &kKernels;
}

}  // namespace surefoot::cpu
