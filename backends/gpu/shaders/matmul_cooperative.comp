#version 450
// Many rows times a matrix, on the GPU's matrix units: halves in, floats out.
//
// The subgroups divide the group's tile. They multiply a run of 64 columns from shared memory while the next one is on
// its way into registers. Shared memory's bandwidth bounds the speed.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#pragma use_vulkan_memory_model
#include "common.glsl"
#include "numbers.glsl"

// The device's own shape of multiply: M rows by K columns, times K by N outputs.
layout(constant_id = 4) const uint M = 16u;
layout(constant_id = 5) const uint N = 16u;
layout(constant_id = 6) const uint K = 16u;
layout(local_size_x_id = 7) in;
layout(constant_id = 8) const uint LANES = 32u;  // Of a subgroup.
#include "matmul.glsl"

const uint TEAMS_DOWN = 2u;
const uint TEAMS_ACROSS = 2u;
const uint THREADS = TEAMS_DOWN * TEAMS_ACROSS * LANES;
const uint DOWN = TOKENS / TEAMS_DOWN / M;
const uint ACROSS = OUTPUTS / TEAMS_ACROSS / N;
const uint STRIDE = 9u;  // A run's 8 quads, and one that spreads the rows over the banks.
const uint OWN_SLICES = (2u * OUTPUTS + THREADS - 1u) / THREADS;
const uint OWN_INPUTS = (8u * TOKENS + THREADS - 1u) / THREADS;

shared uvec4 weights[OUTPUTS * STRIDE];
shared uvec4 inputs[TOKENS * STRIDE];
shared float products[TEAMS_DOWN * TEAMS_ACROSS * M * N];

#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

Slice next_weights[OWN_SLICES];
uvec4 next_inputs[OWN_INPUTS];

void fetch(uint run) {
  [[unroll]] for (uint i = 0u; i < OWN_SLICES; ++i) {
    uint item = i * THREADS + THREAD;
    if (item < 2u * OUTPUTS) next_weights[i] = fetch_for(item % OUTPUTS, run * 2u + item / OUTPUTS);
  }
  [[unroll]] for (uint i = 0u; i < OWN_INPUTS; ++i) {
    uint item = i * THREADS + THREAD;
    if (item < 8u * TOKENS) next_inputs[i] = prepared[(row_tile() * p.slices + run * 2u) * 4u * TOKENS + item];
  }
}

void stage() {
  [[unroll]] for (uint i = 0u; i < OWN_INPUTS; ++i) {
    uint item = i * THREADS + THREAD;
    if (item < 8u * TOKENS) inputs[item % TOKENS * STRIDE + item / TOKENS] = next_inputs[i];
  }
  [[unroll]] for (uint i = 0u; i < OWN_SLICES * 2u; ++i) {
    uint item = i / 2u * THREADS + THREAD;
    if (item < 2u * OUTPUTS) {
      SixteenHalves w = group_halves(0u, next_weights[i / 2u], i % 2u);
      uint at = item % OUTPUTS * STRIDE + item / OUTPUTS * 4u + i % 2u * 2u;
      weights[at] = w.first;
      weights[at + 1u] = w.second;
    }
  }
}

void main() {
  if (row_tile() * TOKENS >= row_count(p.rows)) return;
  uint top = gl_SubgroupID / TEAMS_ACROSS * DOWN * M;
  uint left = gl_SubgroupID % TEAMS_ACROSS * ACROSS * N;
  Sums sums[DOWN * ACROSS];
  [[unroll]] for (uint i = 0u; i < DOWN * ACROSS; ++i) sums[i] = Sums(0.0);

  uint runs = p.slices / 2u;
  fetch(0u);
  for (uint run = 0u; run < runs; ++run) {
    stage();
    barrier();
    fetch(min(run + 1u, runs - 1u));
    for (uint k = 0u; k < 64u; k += K) {
      coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> w[ACROSS];
      [[unroll]] for (uint j = 0u; j < ACROSS; ++j) {
        coopMatLoad(w[j], weights, (left + j * N) * STRIDE + k / 8u, STRIDE, gl_CooperativeMatrixLayoutColumnMajor);
      }
      [[unroll]] for (uint i = 0u; i < DOWN; ++i) {
        coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> x;
        coopMatLoad(x, inputs, (top + i * M) * STRIDE + k / 8u, STRIDE, gl_CooperativeMatrixLayoutRowMajor);
        [[unroll]] for (uint j = 0u; j < ACROSS; ++j) sums[i * ACROSS + j] = coopMatMulAdd(x, w[j], sums[i * ACROSS + j]);
      }
    }
    barrier();
  }

  uint own = gl_SubgroupID * M * N;
  [[unroll]] for (uint i = 0u; i < DOWN * ACROSS; ++i) {
    coopMatStore(sums[i], products, own, N, gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    for (uint at = gl_SubgroupInvocationID; at < M * N; at += LANES) {
      store(top + i / ACROSS * M + at / N, left + i % ACROSS * N + at % N, products[own + at]);
    }
    subgroupBarrier();
  }
}
