// All that the kernels know of CUDA. The tests replace this one header to run them on the processor.
//
// A kernel is a struct with kThreads, Arguments, Shared, and `run(arguments, shared)`. The driver fills Arguments with
// the header's address, the bindings', the constants that are not compiled in, `first_group` and the parameters.
// Matrix fragments lie as the PTX ISA's "Warp Level Matrix Multiply-Accumulate Instructions" says.
#pragma once

#include <cstdint>

#include "gpu/cuda/vectors.h"

#define SUREFOOT_UNROLL _Pragma("unroll")
#define SUREFOOT_ROLLED _Pragma("unroll 1")

// `blocks` is how many a multiprocessor must have registers for, which may depend on SUREFOOT_CAPABILITY.
#define SUREFOOT_CAPABILITY (__CUDA_ARCH__ / 10)
#define SUREFOOT_KERNEL(symbol, blocks, ...)                                  \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__::kThreads, blocks) \
      symbol(const __VA_ARGS__::Arguments arguments) {                        \
    __shared__ __VA_ARGS__::Shared shared;                                    \
    __VA_ARGS__::run(arguments, shared);                                      \
  }

namespace surefoot::gpu::cuda {

template <typename Value>
using Pointer = Value*;

template <typename To, typename From>
SUREFOOT_DEVICE Pointer<To> as(Pointer<From> pointer) {
  return reinterpret_cast<To*>(pointer);
}

// In shared memory.
template <typename Value, uint32_t kCount>
struct Array {
  Value items[kCount];

  SUREFOOT_DEVICE Value& operator[](uint32_t index) { return items[index]; }
  SUREFOOT_DEVICE Pointer<Value> data() { return items; }
};

// ---- Threads ----

SUREFOOT_DEVICE uint32_t thread() { return threadIdx.x; }
SUREFOOT_DEVICE uint32_t block_x() { return blockIdx.x; }
SUREFOOT_DEVICE uint32_t block_y() { return blockIdx.y; }
SUREFOOT_DEVICE uint32_t block_z() { return blockIdx.z; }

SUREFOOT_DEVICE void sync_block() { __syncthreads(); }
// A barrier too.
SUREFOOT_DEVICE uint32_t count_in_block(bool holds) { return __syncthreads_count(holds); }
// The value of the lane whose number is this one's XOR `mask`. The whole warp takes part.
SUREFOOT_DEVICE uint32_t exchange(uint32_t value, uint32_t mask) { return __shfl_xor_sync(~0U, value, mask); }
SUREFOOT_DEVICE uint32_t take_ticket(uint32_t& counter) { return atomicAdd(&counter, 1U); }

// With an early launch, the kernel before this one may still run. Until this returns, a thread may read weights and
// nothing else, and every thread must call it. The next kernel may start once all have.
SUREFOOT_DEVICE void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// ---- Memory ----

// ptxas takes a load through the read-only cache to be free of all order, and moves it past the wait for earlier
// kernels.
#if __CUDA_ARCH__ >= 900
#define SUREFOOT_LOAD_WEIGHTS "ld.global"
#else
#define SUREFOOT_LOAD_WEIGHTS "ld.global.nc"
#endif

// For what no kernel writes. Weights are read once, so they are kept out of the first-level cache.
SUREFOOT_DEVICE Quad load_weights(Pointer<const Quad> from) {
  Quad quad;
#if __CUDA_ARCH__ >= 700
  asm volatile(SUREFOOT_LOAD_WEIGHTS ".L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
#else
  asm volatile(SUREFOOT_LOAD_WEIGHTS ".v4.u32 {%0, %1, %2, %3}, [%4];"
#endif
               : "=r"(quad[0]), "=r"(quad[1]), "=r"(quad[2]), "=r"(quad[3])
               : "l"(from));
  return quad;
}

SUREFOOT_DEVICE uint32_t load_weights(Pointer<const uint32_t> from) {
  uint32_t word;
  asm volatile(SUREFOOT_LOAD_WEIGHTS ".u32 %0, [%1];" : "=r"(word) : "l"(from));
  return word;
}

SUREFOOT_DEVICE uint32_t load_weights(Pointer<const uint16_t> from) {
  uint32_t word;
  asm volatile(SUREFOOT_LOAD_WEIGHTS ".u16 %0, [%1];" : "=r"(word) : "l"(from));
  return word;
}

SUREFOOT_DEVICE uint32_t shared_address(const Quad* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// From global to shared memory. Before Ampere it ends at once.
SUREFOOT_DEVICE void start_copy(Pointer<Quad> to, Pointer<const Quad> from) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from) : "memory");
#else
  *to = *from;
#endif
}

// Makes a batch of the copies that this thread has started since the last one.
SUREFOOT_DEVICE void end_batch() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all of this thread's batches but the latest kPending.
template <uint32_t kPending>
SUREFOOT_DEVICE void await_batches() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
#endif
}

// ---- Numbers ----

SUREFOOT_DEVICE uint32_t bits_of(float value) { return __float_as_uint(value); }
SUREFOOT_DEVICE float float_of(uint32_t bits) { return __uint_as_float(bits); }
SUREFOOT_DEVICE float inverse_root(float value) { return rsqrtf(value); }
SUREFOOT_DEVICE float normal_distribution(float value) { return normcdff(value); }

// Good to two last places, and 0 for what would be subnormal.
SUREFOOT_DEVICE float quick_exp2(float value) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(value));
  return power;
}

// Byte i of the result is the one that nibble i of `choice` names: 0 to 3 in `low`, and 4 to 7 in `high`.
SUREFOOT_DEVICE uint32_t choose_bytes(uint32_t low, uint32_t high, uint32_t choice) {
  return __byte_perm(low, high, choice);
}

// Of signed bytes. The P100 lacks it, and is given no kernel that uses it.
SUREFOOT_DEVICE int32_t add_dot(int32_t sum, uint32_t a, uint32_t b) {
#if __CUDA_ARCH__ >= 610
  return __dp4a(static_cast<int32_t>(a), static_cast<int32_t>(b), sum);
#else
  __trap();
  return 0;
#endif
}

// Two halves lie in a word.
SUREFOOT_DEVICE uint32_t halves_of(float low, float high) {
  uint32_t pair;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
  asm("{ .reg .f16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2; mov.b32 %0, {low, high}; }"
      : "=r"(pair)
      : "f"(low), "f"(high));
#endif
  return pair;
}

SUREFOOT_DEVICE float low_half(uint32_t pair) {
  float value;
  asm("{ .reg .f16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, low; }" : "=f"(value) : "r"(pair));
  return value;
}

SUREFOOT_DEVICE float high_half(uint32_t pair) {
  float value;
  asm("{ .reg .f16 low, high; mov.b32 {low, high}, %1; cvt.f32.f16 %0, high; }" : "=f"(value) : "r"(pair));
  return value;
}

SUREFOOT_DEVICE uint32_t subtract_halves(uint32_t a, uint32_t b) {
  uint32_t pair;
  asm("sub.rn.f16x2 %0, %1, %2;" : "=r"(pair) : "r"(a), "r"(b));
  return pair;
}

SUREFOOT_DEVICE uint32_t multiply_add_halves(uint32_t a, uint32_t b, uint32_t c) {
  uint32_t pair;
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(pair) : "r"(a), "r"(b), "r"(c));
  return pair;
}

// ---- Tensor cores, from Turing on. The whole warp takes part. ----

#if __CUDA_ARCH__ >= 750
#define SUREFOOT_TENSOR_CORES 1

SUREFOOT_DEVICE bool has_deep_mma() { return __CUDA_ARCH__ >= 800; }

// Four 8x8 matrices of halves from shared memory. Lane 8m + r names row r of matrix m.
SUREFOOT_DEVICE Quad load_matrices(Pointer<Quad> row) {
  Quad quad;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(quad[0]), "=r"(quad[1]), "=r"(quad[2]), "=r"(quad[3])
               : "r"(shared_address(row))
               : "memory");
  return quad;
}

SUREFOOT_DEVICE Quad load_transposed_matrices(Pointer<Quad> row) {
  Quad quad;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(quad[0]), "=r"(quad[1]), "=r"(quad[2]), "=r"(quad[3])
               : "r"(shared_address(row))
               : "memory");
  return quad;
}

SUREFOOT_DEVICE void mma_16x8x8(Floats& sums, uint32_t a0, uint32_t a1, uint32_t b) {
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(a0), "r"(a1), "r"(b));
}

SUREFOOT_DEVICE void mma_16x8x16(Floats& sums, const Quad& a, uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#endif
}
#endif

}  // namespace surefoot::gpu::cuda
