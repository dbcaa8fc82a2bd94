// Picks the largest logits of a row, so that the rest need not cross the bus. A block takes a row.
//
// Each thread finds the largest of its share. The `best`-th largest of those is a floor that at least so many logits
// reach, and seldom many more, and only the threads that reach it look at their shares again.

#include "gpu/cuda/common.h"

namespace surefoot::gpu::cuda {

struct Shortlist {
  static constexpr uint32_t kThreads = kShortlistThreads;

  struct Arguments {
    Header header;
    Pointer<const float> logits;
    Pointer<sfp_pick> picks;
    uint32_t first_group;
    uint32_t columns;
    uint32_t among;
    uint32_t best;
  };

  struct Shared {
    uint32_t count;
  };

  // They order as the values do, and the two zeros are one.
  SUREFOOT_DEVICE static uint32_t rank_of(float value) {
    const uint32_t bits = bits_of(value + 0.0F);
    return bits >> 31 != 0 ? ~bits : bits | 0x80000000;
  }

  // Loads a batch at a time, since a lone block has nothing else to hide the memory's latency with.
  template <typename Visit>
  SUREFOOT_DEVICE static void visit_share(Pointer<const float> row, uint32_t among, Visit visit) {
    constexpr uint32_t kBatch = 16;
    SUREFOOT_ROLLED
    for (uint32_t first = thread(); first < among; first += kBatch * kThreads) {
      float values[kBatch];
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < kBatch; ++i) values[i] = row[lesser(first + (i * kThreads), among - 1)];
      SUREFOOT_UNROLL
      for (uint32_t i = 0; i < kBatch; ++i) {
        if (first + (i * kThreads) < among) visit(first + (i * kThreads), values[i]);
      }
    }
  }

  SUREFOOT_DEVICE static void run(const Arguments& a, Shared& shared) {
    await_earlier_kernels();
    const uint32_t row = a.first_group + block_x();
    const Pointer<const float> logits = a.logits + (row * a.columns);
    const Pointer<sfp_pick> picks = a.picks + (row * kPickRoom);
    if (thread() == 0) shared.count = 0;
    uint32_t largest = 0;
    bool is_finite = true;
    visit_share(logits, a.among, [&](uint32_t /*column*/, float value) {
      largest = greater(largest, rank_of(value));
      is_finite = is_finite && fabsf(value) < INFINITY;
    });
    const bool all_are_finite = count_in_block(!is_finite) == 0;

    // A lower floor does no harm, so its last bits are left out.
    uint32_t floor = 0;
    SUREFOOT_ROLLED
    for (uint32_t bit = 1U << 31; bit >= 1U << 8; bit /= 2) {
      if (count_in_block(largest >= (floor | bit)) >= a.best) floor |= bit;
    }
    if (largest >= floor) {
      visit_share(logits, a.among, [&](uint32_t column, float value) {
        if (rank_of(value) < floor) return;
        const uint32_t ticket = 1 + take_ticket(shared.count);
        if (ticket < kPickRoom) picks[ticket] = {(row * a.columns) + column, value};
      });
    }
    sync_block();
    if (thread() == 0) picks[0] = {all_are_finite && shared.count < kPickRoom ? shared.count : 0, 0};
  }
};

SUREFOOT_KERNEL(shortlist, 1, Shortlist)

}  // namespace surefoot::gpu::cuda
