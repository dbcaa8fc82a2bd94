// Attention of a few queries, in floats, with a running softmax: for decode, and for chips without tensor cores.
//
// A block holds a whole page in its threads' registers, and asks for the next as it uses each half. For the scores a
// thread is a position and a quarter of the features, for the softmax a warp is a query, and for the values a thread is
// 8 features of some positions. Memory bounds the speed: its latency at a small depth, and then its bandwidth.

#include "gpu/cuda/queries.h"

namespace surefoot::gpu::cuda {

template <uint32_t kOctets, uint32_t kQueries>
struct Attention {
  static constexpr uint32_t kThreads = kAttentionThreads;
  static constexpr uint32_t kQuarters = kThreads / kPageTokens;
  static constexpr uint32_t kPositionLanes = kThreads / kOctets;
  static constexpr uint32_t kHeld = kOctets / kQuarters;  // A thread's quads of keys, and of values.
  static_assert(kQueries <= kThreads / kLanes);

  using Arguments = AttentionArguments;
  using Held = Quad[kHeld];
  using Sums = Floats[kQueries][2];

  struct Shared {
    Array<Floats, kQueries * kOctets * 2> queries;
    Array<float, kQuarters * kQueries * kPageTokens> scores;
    Array<float, kQueries * kPageTokens> weights;
    Array<float, kQueries> factors;  // What brings earlier sums to the new peak.
    Array<float, kQueries> peaks;
    Array<float, kQueries> totals;
    Array<Floats, 2 * kThreads> sums;
  };

  // Of a warp's query. The total is this lane's share.
  struct Softmax {
    Queries::Sight sight;
    float peak = kNoPeak;
    float total = 0;
  };

  SUREFOOT_DEVICE static uint32_t key_octet(uint32_t i) { return (i * kQuarters) + (thread() / kPageTokens); }
  SUREFOOT_DEVICE static uint32_t value_position(uint32_t i) { return (i * kPositionLanes) + (thread() / kOctets); }

  SUREFOOT_DEVICE static void load_keys(Held& keys, Pointer<const Quad> page, uint32_t octets, uint32_t filled) {
    const uint32_t position = thread() % kPageTokens;
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < kHeld; ++i) {
      keys[i] = {};
      if (key_octet(i) < octets && position < filled) keys[i] = page[(key_octet(i) * kPageTokens) + position];
    }
  }

  SUREFOOT_DEVICE static void load_values(Held& values, Pointer<const Quad> page, uint32_t octets, uint32_t filled) {
    const uint32_t octet = thread() % kOctets;
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < kHeld; ++i) {
      values[i] = {};
      if (octet < octets && value_position(i) < filled)
        values[i] = page[((kPageTokens + value_position(i)) * octets) + octet];
    }
  }

  SUREFOOT_DEVICE static void score(Shared& shared, const Held& keys) {
    float scores[kQueries] = {};
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 2 * kHeld; ++i) {
      const Floats key = from_halves(keys[i / 2][i % 2 * 2], keys[i / 2][(i % 2 * 2) + 1]);
      SUREFOOT_UNROLL
      for (uint32_t q = 0; q < kQueries; ++q) {
        scores[q] = add_dot(scores[q], key, Floats(shared.queries[(((q * kOctets) + key_octet(i / 2)) * 2) + (i % 2)]));
      }
    }
    SUREFOOT_UNROLL
    for (uint32_t q = 0; q < kQueries; ++q) shared.scores[(q * kThreads) + thread()] = scores[q];
  }

  SUREFOOT_DEVICE static void weigh(Shared& shared, Softmax& softmax, uint32_t first_position, float scale, float cap) {
    float scores[2];
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 2; ++i) {
      const uint32_t place = (i * kLanes) + lane();
      float sum = 0;
      SUREFOOT_UNROLL
      for (uint32_t quarter = 0; quarter < kQuarters; ++quarter)
        sum += shared.scores[(warp() * kThreads) + (quarter * kPageTokens) + place];
      if (cap != 0) sum = capped(sum, cap);
      scores[i] = softmax.sight.has(first_position + place) ? sum * scale : -INFINITY;
    }
    const float peak = fmaxf(softmax.peak, across_lanes(fmaxf(scores[0], scores[1]), Largest()));
    const float factor = quick_exp2(softmax.peak - peak);
    softmax.peak = peak;
    softmax.total *= factor;
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < 2; ++i) {
      const float weight = quick_exp2(scores[i] - peak);
      shared.weights[(warp() * kPageTokens) + (i * kLanes) + lane()] = weight;
      softmax.total += weight;
    }
    if (lane() == 0) shared.factors[warp()] = factor;
  }

  SUREFOOT_DEVICE static void add_values(Sums& sums, Shared& shared, const Held& values) {
    SUREFOOT_UNROLL
    for (uint32_t q = 0; q < kQueries; ++q) {
      const float factor = shared.factors[q];
      SUREFOOT_UNROLL
      for (uint32_t k = 0; k < 8; ++k) sums[q][k / 4][k % 4] *= factor;
    }
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < kHeld; ++i) {
      const Floats value[2] = {from_halves(values[i][0], values[i][1]), from_halves(values[i][2], values[i][3])};
      SUREFOOT_UNROLL
      for (uint32_t q = 0; q < kQueries; ++q) {
        const float weight = shared.weights[(q * kPageTokens) + value_position(i)];
        SUREFOOT_UNROLL
        for (uint32_t k = 0; k < 8; ++k) sums[q][k / 4][k % 4] += weight * value[k / 4][k % 4];
      }
    }
  }

  SUREFOOT_DEVICE static void store(const Sums& sums, Shared& shared, const Queries& queries, uint32_t head_size) {
    SUREFOOT_UNROLL
    for (uint32_t q = 0; q < kQueries; ++q) {
      if (q >= queries.count()) break;
      if (q > 0) sync_block();
      shared.sums[2 * thread()] = sums[q][0];
      shared.sums[(2 * thread()) + 1] = sums[q][1];
      sync_block();
      if (thread() >= head_size) continue;
      float sum = 0;
      for (uint32_t i = 0; i < kPositionLanes; ++i) sum += as<float>(shared.sums.data())[(i * kOctets * 8) + thread()];
      queries.result_of(q, shared.peaks[q], shared.totals[q], thread() == 0).store(thread(), sum);
    }
  }

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shared) {
    await_earlier_kernels();
    const Queries queries(a, kQueries);
    if (queries.count() == 0) return;
    const uint32_t octets = queries.octets();
    Held keys;
    Held values;
    const Pointer<const Quad> first = queries.keys_of(queries.first_page());
    load_keys(keys, first, octets, queries.filled(queries.first_page()));
    load_values(values, first, octets, queries.filled(queries.first_page()));
    for (uint32_t i = thread(); i < kQueries * kOctets * 2; i += kThreads) {
      shared.queries[i] = queries.features(i / (kOctets * 2), i % (kOctets * 2));
    }
    sync_block();

    Softmax softmax{queries.sight_of(warp())};
    Sums sums = {};
    SUREFOOT_ROLLED
    for (uint32_t page = queries.first_page(); page < queries.end_page(); ++page) {
      const Pointer<const Quad> next = queries.keys_of(page + 1);
      score(shared, keys);
      load_keys(keys, next, octets, queries.filled(page + 1));
      sync_block();
      if (warp() < kQueries) weigh(shared, softmax, page * kPageTokens, queries.scale(), a.cap);
      sync_block();
      add_values(sums, shared, values);
      load_values(values, next, octets, queries.filled(page + 1));
    }

    if (warp() < kQueries) {
      const float total = across_lanes(softmax.total, Sum());
      if (lane() == 0) shared.peaks[warp()] = softmax.peak;
      if (lane() == 0) shared.totals[warp()] = total;
    }
    store(sums, shared, queries, a.head_size);
  }
};

// Joins the shares of a split attention, of which there are at most 64. A block takes one head of one row.
struct Merge {
  static constexpr uint32_t kThreads = kNarrowThreads;

  struct Arguments {
    Header header;
    Pointer<const float> shares;
    Pointer<float> result;
    uint32_t first_group;
    uint32_t heads;
    uint32_t head_size;
    uint32_t splits;
    uint32_t rows;
  };

  struct Shared {
    WarpShares<kThreads> scratch;
    Array<float, kThreads> weights;
  };

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shared) {
    await_earlier_kernels();
    const uint32_t head = a.first_group + block_x();
    if (head >= a.header.count(a.rows) * a.heads) return;
    const uint32_t stride = a.head_size + 2;
    const Pointer<const float> shares = a.shares + (head * a.splits * stride);
    const bool has_share = thread() < a.splits;
    const float peak = has_share ? shares[(thread() * stride) + a.head_size] : kNoPeak;
    const float total = has_share ? shares[(thread() * stride) + a.head_size + 1] : 0;
    const float weight = quick_exp2(peak - across_threads(peak, Largest(), shared.scratch));
    shared.weights[thread()] = weight / across_threads(weight * total, Sum(), shared.scratch);
    sync_block();
    for (uint32_t feature = thread(); feature < a.head_size; feature += kThreads) {
      float sum = 0;
      for (uint32_t split = 0; split < a.splits; ++split)
        sum += shared.weights[split] * shares[(split * stride) + feature];
      a.result[(head * a.head_size) + feature] = sum;
    }
  }
};

SUREFOOT_KERNEL(attention_8_1, 1, Attention<8, 1>)
SUREFOOT_KERNEL(attention_8_4, 1, Attention<8, 4>)
SUREFOOT_KERNEL(attention_8_8, 1, Attention<8, 8>)
SUREFOOT_KERNEL(attention_16_1, 1, Attention<16, 1>)
SUREFOOT_KERNEL(attention_16_4, 1, Attention<16, 4>)
SUREFOOT_KERNEL(attention_16_8, 1, Attention<16, 8>)
SUREFOOT_KERNEL(attention_32_1, 1, Attention<32, 1>)
SUREFOOT_KERNEL(attention_32_4, 1, Attention<32, 4>)
SUREFOOT_KERNEL(merge, 1, Merge)

}  // namespace surefoot::gpu::cuda
