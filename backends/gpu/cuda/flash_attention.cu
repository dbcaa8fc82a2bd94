// Attention of many queries on the tensor cores. No score leaves the registers.
//
// A warp takes 16 queries. A page's values stream into shared memory while its keys are multiplied, and the next page's
// keys while its values are. Queries and weights are rounded to halves, and the rest is in floats. Shared memory's
// bandwidth bounds the speed, since each warp reads the whole page.

#include "gpu/cuda/queries.h"

#ifdef SUREFOOT_TENSOR_CORES
namespace surefoot::gpu::cuda {

template <uint32_t kOctets>
struct FlashAttention {
  static constexpr uint32_t kThreads = kFlashThreads;
  static_assert(kFlashQueries == 16 * kThreads / kLanes && kFlashQueries == kPageTokens);

  using Arguments = AttentionArguments;
  using Scores = Floats[kPageTokens / 8];
  using Sums = Floats[kOctets];

  // As [octet][position]. The odd quad spreads a position's octets over the banks.
  struct PageHalf {
    Array<Quad, kOctets*(kPageTokens + 1)> quads;

    SUREFOOT_DEVICE Pointer<Quad> at(uint32_t octet, uint32_t position) {
      return quads.data() + ((octet * (kPageTokens + 1)) + position);
    }
  };

  struct Shared {
    PageHalf keys;
    PageHalf values;  // Before the first page, the queries.
  };

  // Of the two queries in which a lane has a share.
  struct Softmax {
    Queries::Sight sights[2];
    float peaks[2] = {kNoPeak, kNoPeak};
    float totals[2] = {};
  };

  SUREFOOT_DEVICE static uint32_t own_query(uint32_t i) { return (warp() * 16) + (i * 8) + (lane() / 4); }

  // Zeros stand for what the page lacks.
  template <bool kValues>
  SUREFOOT_DEVICE static void request(PageHalf& to, const Queries& queries, uint32_t page) {
    const uint32_t octets = queries.octets();
    const uint32_t filled = queries.filled(page);
    const Pointer<const Quad> from = queries.keys_of(page);
    SUREFOOT_UNROLL
    for (uint32_t first = 0; first < kOctets * kPageTokens; first += kThreads) {
      const uint32_t i = first + thread();
      const uint32_t octet = kValues ? i % kOctets : i / kPageTokens;
      const uint32_t position = kValues ? i / kOctets : i % kPageTokens;
      if (octet < octets && position < filled) {
        start_copy(to.at(octet, position), from + (kValues ? ((kPageTokens + position) * octets) + octet : i));
      } else {
        to.at(octet, position)[0] = {};
      }
    }
    end_batch();
  }

  SUREFOOT_DEVICE static void stage_queries(PageHalf& to, const Queries& queries) {
    SUREFOOT_ROLLED
    for (uint32_t i = thread(); i < kFlashQueries * kOctets; i += kThreads) {
      const Floats low = queries.features(i / kOctets, i % kOctets * 2);
      const Floats high = queries.features(i / kOctets, (i % kOctets * 2) + 1);
      to.at(i % kOctets, i / kOctets)[0] = {{halves_of(low[0], low[1]), halves_of(low[2], low[3]),
                                             halves_of(high[0], high[1]), halves_of(high[2], high[3])}};
    }
  }

  SUREFOOT_DEVICE static void score(Scores& scores, const Quad (&queries)[kOctets / 2], PageHalf& keys) {
    SUREFOOT_UNROLL
    for (uint32_t k = 0; k < kOctets / 2; ++k) {
      SUREFOOT_UNROLL
      for (uint32_t n = 0; n < kPageTokens / 8; n += 2) {
        const Quad b = load_matrices(keys.at((2 * k) + (lane() / 8 % 2), (n * 8) + (lane() / 16 * 8) + (lane() % 8)));
        add_product(scores[n], queries[k], b[0], b[1]);
        add_product(scores[n + 1], queries[k], b[2], b[3]);
      }
    }
  }

  SUREFOOT_DEVICE static void cap_scores(Scores& scores, float cap) {
    SUREFOOT_UNROLL
    for (uint32_t i = 0; i < kPageTokens / 2; ++i) scores[i / 4][i % 4] = capped(scores[i / 4][i % 4], cap);
  }

  // Turns the scores into weights, and brings the sums to the new peaks.
  SUREFOOT_DEVICE static void weigh(Scores& scores, Sums& sums, Softmax& softmax, uint32_t first_position,
                                    float scale) {
    SUREFOOT_UNROLL
    for (uint32_t q = 0; q < 2; ++q) {
      float peak = softmax.peaks[q];
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < kPageTokens / 4; ++i) {
        float& score = scores[i / 2][(2 * q) + (i % 2)];
        const uint32_t position = first_position + (i / 2 * 8) + (lane() % 4 * 2) + (i % 2);
        score = softmax.sights[q].has(position) ? score * scale : -INFINITY;
        peak = fmaxf(peak, score);
      }
      peak = across_lanes(peak, Largest(), 4);
      const float factor = quick_exp2(softmax.peaks[q] - peak);
      softmax.peaks[q] = peak;
      softmax.totals[q] *= factor;
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < kPageTokens / 4; ++i) {
        float& score = scores[i / 2][(2 * q) + (i % 2)];
        score = quick_exp2(score - peak);
        softmax.totals[q] += score;
      }
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < 2 * kOctets; ++i) sums[i / 2][(2 * q) + (i % 2)] *= factor;
    }
  }

  // The sums of two products lie just as the first factor of the next one must.
  SUREFOOT_DEVICE static void add_values(Sums& sums, const Scores& weights, PageHalf& values) {
    SUREFOOT_UNROLL
    for (uint32_t n = 0; n < kPageTokens / 8; n += 2) {
      const Quad a = {{halves_of(weights[n][0], weights[n][1]), halves_of(weights[n][2], weights[n][3]),
                       halves_of(weights[n + 1][0], weights[n + 1][1]),
                       halves_of(weights[n + 1][2], weights[n + 1][3])}};
      SUREFOOT_UNROLL
      for (uint32_t octet = 0; octet < kOctets; octet += 2) {
        const Quad b = load_transposed_matrices(values.at(octet + (lane() / 16), (n * 8) + (lane() % 16)));
        add_product(sums[octet], a, b[0], b[1]);
        add_product(sums[octet + 1], a, b[2], b[3]);
      }
    }
  }

  SUREFOOT_DEVICE static void store(const Sums& sums, const Softmax& softmax, const Queries& queries,
                                    uint32_t head_size) {
    SUREFOOT_UNROLL
    for (uint32_t q = 0; q < 2; ++q) {
      const float total = across_lanes(softmax.totals[q], Sum(), 4);
      if (own_query(q) >= queries.count()) continue;
      const Queries::Result result = queries.result_of(own_query(q), softmax.peaks[q], total, lane() % 4 == 0);
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < 2 * kOctets; ++i) {
        const uint32_t feature = (i / 2 * 8) + (lane() % 4 * 2) + (i % 2);
        if (feature < head_size) result.store(feature, sums[i / 2][(2 * q) + (i % 2)]);
      }
    }
  }

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shared) {
    await_earlier_kernels();
    const Queries queries(a, kFlashQueries);
    if (queries.count() == 0) return;
    request<false>(shared.keys, queries, queries.first_page());
    stage_queries(shared.values, queries);
    sync_block();
    Quad own[kOctets / 2];
    SUREFOOT_UNROLL
    for (uint32_t k = 0; k < kOctets / 2; ++k) {
      own[k] = load_matrices(shared.values.at((2 * k) + (lane() / 16), (warp() * 16) + (lane() % 16)));
    }

    Softmax softmax{{queries.sight_of(own_query(0)), queries.sight_of(own_query(1))}};
    const bool has_queries = warp() * 16 < queries.count();
    Sums sums = {};
    SUREFOOT_ROLLED
    for (uint32_t page = queries.first_page(); page < queries.end_page(); ++page) {
      await_batches<0>();
      sync_block();
      request<true>(shared.values, queries, page);
      Scores scores = {};
      if (has_queries) score(scores, own, shared.keys);
      await_batches<0>();
      sync_block();
      if (page + 1 < queries.end_page()) request<false>(shared.keys, queries, page + 1);
      if (!has_queries) continue;
      if (a.cap != 0) cap_scores(scores, a.cap);
      weigh(scores, sums, softmax, page * kPageTokens, queries.scale());
      add_values(sums, scores, shared.values);
    }
    store(sums, softmax, queries, a.head_size);
  }
};

SUREFOOT_KERNEL(flash_attention_8, 2, FlashAttention<8>)
SUREFOOT_KERNEL(flash_attention_12, 2, FlashAttention<12>)
SUREFOOT_KERNEL(flash_attention_16, 2, FlashAttention<16>)

}  // namespace surefoot::gpu::cuda
#endif
