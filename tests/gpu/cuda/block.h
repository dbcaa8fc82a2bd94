// Runs a kernel's blocks on the processor, one after another, with a fibre for each thread.
//
// A warp runs as far ahead of the others as its barriers let it. Warps and lanes take their turns upwards in one block
// and downwards in the next, and shared memory starts as NaN, so a missing barrier gives wrong results.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gpu/cuda/memory.h"

namespace surefoot::stand_in {

struct Function {
  std::string source;  // The stem of its file.
  std::string symbol;
  uint32_t threads;
  size_t argument_bytes;
  size_t shared_bytes;
  void (*run)(const void* arguments, void* shared);
};

// By symbol.
std::map<std::string, Function>& functions();

struct Launch {
  const Function* function;
  std::array<uint32_t, 3> grid;
  bool is_early;
  std::vector<uint64_t> arguments;
};

// Throws a Fault.
void run_grid(const Launch& launch);

// What a thread gives to an instruction of its whole warp, and gets from it.
struct Operands {
  std::array<uint32_t, 6> words;
  std::array<float, 4> sums;
  const std::byte* row;
  std::array<uint32_t, 4> result;
};

struct AsynchronousCopy {
  std::byte* to;
  const std::byte* from;
  uint32_t batch;
};

struct Thread {
  uint32_t index = 0;
  bool may_touch_memory = false;  // It has awaited the earlier kernels, or need not.
  Operands operands = {};
  std::vector<AsynchronousCopy> copies;
  uint32_t batches = 0;
};

using WarpInstruction = void (*)(const std::array<Operands*, 32>& lanes);

extern Thread* running;
extern std::array<uint32_t, 3> running_block;

// These return once the warp or the block has met at the same instruction.
void meet_warp(WarpInstruction instruction);
uint32_t meet_block(bool is_counted, uint32_t line);

}  // namespace surefoot::stand_in
