// The instructions of a whole warp. Their layouts are the formulas of the PTX ISA, in its own terms: a lane's `group`
// is its number over 4, its `member` the remainder, and element i of a fragment is half i % 2 of register i / 2.

#include "gpu/cuda/twins.h"

#include <filesystem>

namespace surefoot::stand_in {
namespace {

using Lanes = std::array<Operands*, 32>;

float element(const Operands& lane, uint32_t first_register, uint32_t i) {
  static const std::vector<float> floats = [] {
    std::vector<float> all(0x10000);
    for (uint32_t bits = 0; bits < all.size(); ++bits) all[bits] = gpu::cuda::low_half(bits);
    return all;
  }();
  return floats[(lane.words[first_register + (i / 2)] >> (i % 2 * 16)) & 0xFFFF];
}

// "Matrix Fragments for mma.m16n8k8" and "for mma.m16n8k16 with floating point type". The first has the second's first
// four elements of A, and first two of B.
template <uint32_t kDepth>
void mma(const Lanes& lanes) {
  float a[16][kDepth];
  float b[kDepth][8];
  for (uint32_t lane = 0; lane < 32; ++lane) {
    const uint32_t group = lane >> 2;
    const uint32_t member = lane % 4;
    for (uint32_t i = 0; i < kDepth / 2; ++i) {
      const uint32_t row = i < 2 || (i >= 4 && i < 6) ? group : group + 8;
      a[row][(member * 2) + (i & 1) + (i >= 4 ? 8 : 0)] = element(*lanes[lane], 0, i);
    }
    for (uint32_t i = 0; i < kDepth / 4; ++i)
      b[(member * 2) + (i & 1) + (i >= 2 ? 8 : 0)][group] = element(*lanes[lane], 4, i);
  }
  float products[16][8] = {};
  for (uint32_t row = 0; row < 16; ++row) {
    for (uint32_t k = chip.has_wrong_mma ? 1 : 0; k < kDepth; ++k) {
      for (uint32_t column = 0; column < 8; ++column) products[row][column] += a[row][k] * b[k][column];
    }
  }
  for (uint32_t lane = 0; lane < 32; ++lane) {
    for (uint32_t i = 0; i < 4; ++i)
      lanes[lane]->sums[i] += products[(lane >> 2) + (i >= 2 ? 8 : 0)][(lane % 4 * 2) + (i & 1)];
  }
}

// Lanes 8m to 8m + 7 give the rows of matrix m, which goes to register m. A group of four lanes gets one row, or with
// .trans one column.
template <bool kTransposed>
void load_matrices(const Lanes& lanes) {
  const auto at = [&](uint32_t matrix, uint32_t row, uint32_t column) {
    uint16_t half = 0;
    std::memcpy(&half,
                lanes[(8 * matrix) + (kTransposed ? column : row)]->row + (sizeof half * (kTransposed ? row : column)),
                sizeof half);
    return uint32_t{half};
  };
  for (uint32_t lane = 0; lane < 32; ++lane) {
    for (uint32_t matrix = 0; matrix < 4; ++matrix) {
      lanes[lane]->result[matrix] =
          at(matrix, lane >> 2, lane % 4 * 2) | (at(matrix, lane >> 2, (lane % 4 * 2) + 1) << 16);
    }
  }
}

}  // namespace

void add_function(const char* path, Function function) {
  function.source = std::filesystem::path(path).stem();
  functions()[function.symbol] = function;
}

void refuse(CUresult result, const char* what) { throw Fault(result, what); }

void shuffle_butterfly(const Lanes& lanes) {
  for (uint32_t lane = 0; lane < 32; ++lane)
    lanes[lane]->result[0] = lanes[(lane ^ lanes[lane]->words[1]) % 32]->words[0];
}

void ldmatrix(const Lanes& lanes) { load_matrices<false>(lanes); }
void ldmatrix_trans(const Lanes& lanes) { load_matrices<true>(lanes); }
void mma_m16n8k8(const Lanes& lanes) { mma<8>(lanes); }
void mma_m16n8k16(const Lanes& lanes) { mma<16>(lanes); }

}  // namespace surefoot::stand_in
