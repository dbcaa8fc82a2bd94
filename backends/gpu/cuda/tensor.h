// What the kernels over tensors share. A tensor is dense, in floats or in halves, and padded to whole quads.
#pragma once

#include "gpu/cuda/common.h"

namespace surefoot::gpu::cuda {

// One of an op's two inputs.
struct Operand {
  Pointer<const float> start;
  bool in_halves;
  const TensorParameters::Terms& terms;

  [[nodiscard]] SUREFOOT_DEVICE float operator[](uint32_t index) const {
    return in_halves ? low_half(as<const uint16_t>(start)[index]) : start[index];
  }

  // Elements 4 * quad and on.
  [[nodiscard]] SUREFOOT_DEVICE Floats four(uint32_t quad) const {
    if (!in_halves) return as<const Floats>(start)[quad];
    const Four<uint16_t> halves = as<const Four<uint16_t>>(start)[quad];
    return {{low_half(halves[0]), low_half(halves[1]), low_half(halves[2]), low_half(halves[3])}};
  }

  // Which of its elements, or matrices, goes with the result's number `index`.
  [[nodiscard]] SUREFOOT_DEVICE uint32_t broadcast(uint32_t index) const {
    uint32_t at = 0;
    SUREFOOT_UNROLL
    for (uint32_t i = 3; i-- > 0;) {
      if (terms.sizes[i] > 1) at = (at * terms.sizes[i]) + (index / terms.divisors[i] % terms.sizes[i]);
    }
    return at;
  }
};

// These keep a NaN, which fminf and fmaxf would drop.
SUREFOOT_DEVICE float least_of(float a, float b) { return a != a || a < b ? a : b; }
SUREFOOT_DEVICE float greatest_of(float a, float b) { return a != a || a > b ? a : b; }

SUREFOOT_DEVICE float after_post_op(float value, uint32_t kind, float a, float b) {
  switch (kind) {
    case SFP_POST_RELU:
      return greatest_of(value, 0);
    case SFP_POST_GELU:
      return gelu(value);
    case SFP_POST_SILU:
      return silu(value);
    case SFP_POST_SIGMOID:
      return 1 / (1 + expf(-value));
    case SFP_POST_TANH:
      return tanhf(value);
    case SFP_POST_AFFINE:
      return (a * value) + b;
    default:
      return least_of(greatest_of(value, a), b);
  }
}

// kConstants counts the kernel's constants, of which the first has a bit for each input that is in halves.
template <uint32_t kConstants>
struct TensorArguments {
  Header header;
  Pointer<const float> inputs[2];
  Pointer<float> result;
  uint32_t constants[kConstants];
  uint32_t first_group;
  TensorParameters p;

  [[nodiscard]] SUREFOOT_DEVICE uint32_t block() const { return first_group + block_x(); }

  [[nodiscard]] SUREFOOT_DEVICE Operand input(uint32_t side) const {
    return {inputs[side], ((constants[0] >> side) & 1) != 0, p.terms[side]};
  }

  [[nodiscard]] SUREFOOT_DEVICE float after_post_ops(float value) const {
    SUREFOOT_ROLLED
    for (uint32_t i = 0, kinds = p.post_kinds; kinds != 0; ++i, kinds >>= 8) {
      // An index that is not constant would put the arguments in local memory.
      const auto own = [&](const auto& all) { return i == 0 ? all[0] : i == 1 ? all[1] : i == 2 ? all[2] : all[3]; };
      value = after_post_op(value, (kinds & 0xFF) - 1, own(p.post_a), own(p.post_b));
    }
    return value;
  }

  SUREFOOT_DEVICE void store(uint32_t index, float value) const {
    if (p.half_result != 0) {
      as<uint16_t>(result)[index] = static_cast<uint16_t>(halves_of(value, 0));
    } else {
      result[index] = value;
    }
  }
};

}  // namespace surefoot::gpu::cuda
