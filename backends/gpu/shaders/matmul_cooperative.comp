#version 450
// Many rows times a matrix, on the GPU's matrix units: halves in, floats out.
//
// Four subgroups take a quarter of the group's tile each. Decoding the weights into shared memory bounds the speed,
// which is why the tile has up to 128 rows.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#pragma use_vulkan_memory_model
#include "common.glsl"
#include "numbers.glsl"
#include "matmul.glsl"

// The device's own shape of multiply: M rows by K columns, times K by N outputs.
layout(constant_id = 4) const uint M = 16u;
layout(constant_id = 5) const uint N = 16u;
layout(constant_id = 6) const uint K = 16u;
layout(local_size_x_id = 7) in;

const uint DOWN = TOKENS / 2u / M;
const uint ACROSS = OUTPUTS / 2u / N;
const uint STRIDE = 20u;  // A slice's 16 pairs, and padding that spreads the rows over the banks.

shared f16vec2 weights[OUTPUTS * STRIDE];
shared f16vec2 inputs[TOKENS * STRIDE];
shared float products[4u * M * N];

#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

void stage(uint slice) {
  for (uint i = THREAD; i < 2u * OUTPUTS; i += gl_WorkGroupSize.x) {
    Sixteen w = group_weights(0u, fetch_for(i % OUTPUTS, slice), i / OUTPUTS);
    uvec4 first = to_halves(w.a, w.b);
    uvec4 second = to_halves(w.c, w.d);
    uint at = i % OUTPUTS * STRIDE + i / OUTPUTS * 8u;
    [[unroll]] for (uint k = 0u; k < 4u; ++k) {
      weights[at + k] = unpackFloat2x16(first[k]);
      weights[at + 4u + k] = unpackFloat2x16(second[k]);
    }
  }
  uint from = (row_tile() * p.slices + slice) * 4u * TOKENS;
  for (uint i = THREAD; i < 4u * TOKENS; i += gl_WorkGroupSize.x) {
    uvec4 part = prepared[from + i];
    [[unroll]] for (uint k = 0u; k < 4u; ++k) inputs[i % TOKENS * STRIDE + i / TOKENS * 4u + k] = unpackFloat2x16(part[k]);
  }
}

void main() {
  if (row_tile() * TOKENS >= row_count(p.rows)) return;
  uint top = gl_SubgroupID / 2u * (TOKENS / 2u);
  uint left = gl_SubgroupID % 2u * (OUTPUTS / 2u);
  Sums sums[DOWN * ACROSS];
  [[unroll]] for (uint i = 0u; i < DOWN * ACROSS; ++i) sums[i] = Sums(0.0);

  for (uint slice = 0u; slice < p.slices; ++slice) {
    stage(slice);
    barrier();
    for (uint k = 0u; k < 32u; k += K) {
      coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> w[ACROSS];
      [[unroll]] for (uint j = 0u; j < ACROSS; ++j) {
        coopMatLoad(w[j], weights, (left + j * N) * STRIDE + k / 2u, STRIDE, gl_CooperativeMatrixLayoutColumnMajor);
      }
      [[unroll]] for (uint i = 0u; i < DOWN; ++i) {
        coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> x;
        coopMatLoad(x, inputs, (top + i * M) * STRIDE + k / 2u, STRIDE, gl_CooperativeMatrixLayoutRowMajor);
        [[unroll]] for (uint j = 0u; j < ACROSS; ++j) sums[i * ACROSS + j] = coopMatMulAdd(x, w[j], sums[i * ACROSS + j]);
      }
    }
    barrier();
  }

  uint own = gl_SubgroupID * M * N;
  [[unroll]] for (uint i = 0u; i < DOWN * ACROSS; ++i) {
    coopMatStore(sums[i], products, own, N, gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    for (uint at = gl_SubgroupInvocationID; at < M * N; at += gl_SubgroupSize) {
      store(top + i / ACROSS * M + at / N, left + i % ACROSS * N + at % N, products[own + at]);
    }
    subgroupBarrier();
  }
}
