// backends/gpu/cuda/primitives.h for the processor. Each twin does what the PTX ISA says of its instruction, and faults
// where that leaves the result undefined.
#pragma once

#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <type_traits>

#include "gpu/cuda/block.h"
#include "gpu/cuda/settings.h"
#include "gpu/cuda/vectors.h"
#include "quant/half.h"

#define SUREFOOT_UNROLL
#define SUREFOOT_ROLLED
#define SUREFOOT_TENSOR_CORES 1

#define SUREFOOT_KERNEL(symbol, blocks, ...) \
  [[maybe_unused]] const bool symbol##_is_listed = ::surefoot::stand_in::list<__VA_ARGS__>(__FILE__, #symbol);

namespace surefoot::stand_in {

void add_function(const char* path, Function function);

template <typename Kernel>
bool list(const char* path, const char* symbol) {
  using Arguments = typename Kernel::Arguments;
  using Shared = typename Kernel::Shared;
  const auto run = [](const void* arguments, void* shared) {
    Kernel::run(*static_cast<const Arguments*>(arguments), *static_cast<Shared*>(shared));
  };
  add_function(path, {"", symbol, Kernel::kThreads, sizeof(Arguments), sizeof(Shared), run});
  return true;
}

[[noreturn]] void refuse(CUresult result, const char* what);

inline void require_capability(int least) {
  if (chip.capability < least) refuse(CUDA_ERROR_ILLEGAL_INSTRUCTION, "this chip lacks the instruction");
}

void shuffle_butterfly(const std::array<Operands*, 32>& lanes);
void ldmatrix(const std::array<Operands*, 32>& lanes);
void ldmatrix_trans(const std::array<Operands*, 32>& lanes);
void mma_m16n8k8(const std::array<Operands*, 32>& lanes);
void mma_m16n8k16(const std::array<Operands*, 32>& lanes);

}  // namespace surefoot::stand_in

namespace surefoot::gpu::cuda {

template <typename Value>
struct Pointer {
  uint64_t address;

  Pointer operator+(uint32_t count) const { return {address + (uint64_t{count} * sizeof(Value))}; }

  Value& operator[](uint32_t index) const {
    std::byte* place = stand_in::locate((*this + index).address, sizeof(Value), alignof(Value));
    if (!stand_in::is_shared(address)) {
      if (!stand_in::running->may_touch_memory) {
        stand_in::refuse(CUDA_ERROR_LAUNCH_FAILED, "memory was touched while an earlier kernel may still use it");
      }
      if (!std::is_const_v<Value>) stand_in::region_of(address).is_written_by_kernels = true;
    }
    return *reinterpret_cast<Value*>(place);
  }
};

template <typename To, typename From>
Pointer<To> as(Pointer<From> pointer) {
  static_assert(std::is_const_v<To> || !std::is_const_v<From>);
  return {pointer.address};
}

template <typename Value, uint32_t kCount>
struct Array {
  Value items[kCount];

  Value& operator[](uint32_t index) {
    if (index >= kCount) stand_in::refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "an index is past its array in shared memory");
    return items[index];
  }

  Pointer<Value> data() {
    return {stand_in::kSharedMemory +
            static_cast<uint64_t>(reinterpret_cast<std::byte*>(items) - stand_in::regions[0].data)};
  }
};

inline uint32_t thread() { return stand_in::running->index; }
inline uint32_t block_x() { return stand_in::running_block[0]; }
inline uint32_t block_y() { return stand_in::running_block[1]; }
inline uint32_t block_z() { return stand_in::running_block[2]; }

inline void sync_block(uint32_t line = __builtin_LINE()) { stand_in::meet_block(false, line); }
inline uint32_t count_in_block(bool holds, uint32_t line = __builtin_LINE()) {
  return stand_in::meet_block(holds, line);
}

inline uint32_t exchange(uint32_t value, uint32_t mask) {
  stand_in::Operands& own = stand_in::running->operands;
  own.words[0] = value;
  own.words[1] = mask;
  stand_in::meet_warp(stand_in::shuffle_butterfly);
  return own.result[0];
}

inline uint32_t take_ticket(uint32_t& counter) { return counter++; }
inline void await_earlier_kernels() { stand_in::running->may_touch_memory = true; }

template <typename Value>
auto load_weights(Pointer<const Value> from) {
  Value value = *reinterpret_cast<const Value*>(stand_in::locate(from.address, sizeof(Value), alignof(Value)));
  if (stand_in::is_shared(from.address) || stand_in::region_of(from.address).is_written_by_kernels) {
    stand_in::refuse(CUDA_ERROR_LAUNCH_FAILED, "what kernels write was read as weights");
  }
  if constexpr (std::is_same_v<Value, Quad>) {
    if (stand_in::chip.has_wrong_weights) std::swap(value[0], value[3]);
    return value;
  } else {
    return uint32_t{value};
  }
}

// The destination is spoiled at once, and filled only when the copy is awaited.
inline void start_copy(Pointer<Quad> to, Pointer<const Quad> from) {
  if (!stand_in::is_shared(to.address) || stand_in::is_shared(from.address)) {
    stand_in::refuse(CUDA_ERROR_INVALID_ADDRESS_SPACE, "cp.async goes from global to shared memory");
  }
  to[0] = stand_in::chip.capability < 80 ? from[0] : Quad{{~0U, ~0U, ~0U, ~0U}};
  if (stand_in::chip.capability < 80) return;
  stand_in::running->copies.push_back(
      {reinterpret_cast<std::byte*>(&to[0]), reinterpret_cast<const std::byte*>(&from[0]), stand_in::running->batches});
}

inline void end_batch() { ++stand_in::running->batches; }

template <uint32_t kPending>
void await_batches() {
  std::erase_if(stand_in::running->copies, [](const stand_in::AsynchronousCopy& copy) {
    const bool is_due = copy.batch + kPending < stand_in::running->batches;
    if (is_due) std::memcpy(copy.to, copy.from, sizeof(Quad));
    return is_due;
  });
}

inline uint32_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }
inline float float_of(uint32_t bits) { return std::bit_cast<float>(bits); }
inline float inverse_root(float value) { return 1 / std::sqrt(value); }

inline float normal_distribution(float value) {
  return static_cast<float>(std::erfc(-double{value} / std::numbers::sqrt2) / 2);
}

inline float quick_exp2(float value) { return value < -126 ? 0 : std::exp2(value); }

inline uint32_t choose_bytes(uint32_t low, uint32_t high, uint32_t choice) {
  const uint64_t both = low | (uint64_t{high} << 32);
  const auto byte = [&](uint32_t i) {
    return static_cast<uint32_t>((both >> (((choice >> (4 * i)) & 7) * 8)) & 0xFF) << (8 * i);
  };
  return byte(0) | byte(1) | byte(2) | byte(3);
}

inline int32_t add_dot(int32_t sum, uint32_t a, uint32_t b) {
  stand_in::require_capability(61);
  const auto product = [&](uint32_t shift) {
    return static_cast<int8_t>(a >> shift) * static_cast<int8_t>(b >> shift);
  };
  return sum + product(0) + product(8) + product(16) + (stand_in::chip.has_wrong_dp4a ? 0 : product(24));
}

inline uint32_t halves_of(float low, float high) { return to_half(low).bits | (uint32_t{to_half(high).bits} << 16); }
inline float low_half(uint32_t pair) { return to_float(Half{static_cast<uint16_t>(pair)}); }
inline float high_half(uint32_t pair) { return low_half(pair >> 16); }

inline uint32_t subtract_halves(uint32_t a, uint32_t b) {
  return halves_of(low_half(a) - low_half(b), high_half(a) - high_half(b));
}

// A product of halves is exact in a float.
inline uint32_t multiply_add_halves(uint32_t a, uint32_t b, uint32_t c) {
  return halves_of((low_half(a) * low_half(b)) + low_half(c), (high_half(a) * high_half(b)) + high_half(c));
}

inline bool has_deep_mma() { return stand_in::chip.capability >= 80; }

inline Quad matrices_by(stand_in::WarpInstruction instruction, Pointer<Quad> row) {
  if (!stand_in::is_shared(row.address))
    stand_in::refuse(CUDA_ERROR_INVALID_ADDRESS_SPACE, "ldmatrix reads shared memory");
  stand_in::require_capability(75);
  stand_in::Operands& own = stand_in::running->operands;
  own.row = reinterpret_cast<const std::byte*>(&row[0]);
  stand_in::meet_warp(instruction);
  return std::bit_cast<Quad>(own.result);
}

inline Quad load_matrices(Pointer<Quad> row) { return matrices_by(stand_in::ldmatrix, row); }
inline Quad load_transposed_matrices(Pointer<Quad> row) { return matrices_by(stand_in::ldmatrix_trans, row); }

// A's registers come first, and B's from the fifth word on.
inline void multiply_by(stand_in::WarpInstruction instruction, Floats& sums, const std::array<uint32_t, 6>& words) {
  stand_in::Operands& own = stand_in::running->operands;
  own.words = words;
  own.sums = std::bit_cast<std::array<float, 4>>(sums);
  stand_in::meet_warp(instruction);
  sums = std::bit_cast<Floats>(own.sums);
}

inline void mma_16x8x8(Floats& sums, uint32_t a0, uint32_t a1, uint32_t b) {
  stand_in::require_capability(75);
  multiply_by(stand_in::mma_m16n8k8, sums, {a0, a1, 0, 0, b, 0});
}

inline void mma_16x8x16(Floats& sums, const Quad& a, uint32_t b0, uint32_t b1) {
  stand_in::require_capability(80);
  multiply_by(stand_in::mma_m16n8k16, sums, {a[0], a[1], a[2], a[3], b0, b1});
}

}  // namespace surefoot::gpu::cuda
