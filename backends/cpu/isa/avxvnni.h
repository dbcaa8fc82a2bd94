// AVX2 with AVX-VNNI: Intel's Alder Lake and later, which lack AVX-512. See isa.h for what each primitive means.
#pragma once

#include "cpu/isa/vectors256.h"

namespace surefoot::cpu {

// Twelve sums hide the dot product's latency of five cycles, at two a cycle.
inline constexpr int kTileTokens = 6;

inline Ints add_pair_products(Ints sums, Ints a, Ints b) { return settled(_mm256_dpwssd_avx_epi32(sums, a, b)); }

struct ByteDot : BiasedSums {
  static Ints step(Ints sums, Ints codes, Ints activations) {
    return settled(_mm256_dpbusd_avx_epi32(sums, codes, activations));
  }
};

template <int kCodeBits>
using DotFor = ByteDot;

}  // namespace surefoot::cpu
