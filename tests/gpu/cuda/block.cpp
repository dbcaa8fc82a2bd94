#include "gpu/cuda/block.h"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <deque>
#include <optional>
#include <utility>

#include "gpu/cuda/settings.h"

namespace surefoot::stand_in {
namespace {

namespace context = boost::context;

constexpr uint32_t kWarpLanes = 32;

enum class State { kReady, kWithWarp, kAtBarrier, kEnded };

struct Fibre : Thread {
  context::fiber own;
  context::fiber scheduler;
  State state = State::kEnded;
  WarpInstruction instruction = nullptr;
  uint32_t barrier_line = 0;
  bool is_counted = false;

  void pause(State until) {
    state = until;
    scheduler = std::move(scheduler).resume();
  }
};

class Block {
 public:
  void run(const Launch& launch) {
    const uint32_t threads = launch.function->threads;
    launch_ = &launch;
    while (fibres_.size() < threads) add_fibre();
    for (uint32_t i = 0; i < threads; ++i) {
      fibres_[i].state = State::kReady;
      fibres_[i].may_touch_memory = !launch.is_early;
      fibres_[i].copies.clear();
      fibres_[i].batches = 0;
    }
    regions[0] = {shared_.data(), launch.function->shared_bytes};
    std::memset(shared_.data(), 0xFF, regions[0].bytes);
    goes_down_ = !goes_down_;
    do {
      for (uint32_t turn = 0; turn < threads / kWarpLanes; ++turn) run_warp(in_order(turn, threads / kWarpLanes));
    } while (pass_barrier(threads));
  }

  [[nodiscard]] uint32_t count() const { return count_; }

 private:
  [[nodiscard]] uint32_t in_order(uint32_t turn, uint32_t turns) const { return goes_down_ ? turns - 1 - turn : turn; }

  // A fibre serves one block after another.
  void add_fibre() {
    Fibre& fibre = fibres_.emplace_back();
    fibre.index = static_cast<uint32_t>(fibres_.size() - 1);
    // The odd size spreads the stacks over the cache's sets.
    fibre.own = context::fiber(
        std::allocator_arg, context::fixedsize_stack((96 << 10) + 576), [this, &fibre](context::fiber&& from) {
          fibre.scheduler = std::move(from);
          for (;;) {
            try {
              launch_->function->run(launch_->arguments.data(), shared_.data());
              if (!fibre.may_touch_memory)
                throw Fault(CUDA_ERROR_LAUNCH_FAILED, "a thread never awaited the earlier kernels");
            } catch (const Fault& fault) {
              fault_ = fault;
            }
            fibre.pause(State::kEnded);
          }
          return std::move(fibre.scheduler);
        });
  }

  void run_warp(uint32_t warp) {
    std::array<Fibre*, kWarpLanes> lanes = {};
    std::array<Operands*, kWarpLanes> operands = {};
    for (uint32_t i = 0; i < kWarpLanes; ++i) {
      lanes[i] = &fibres_[(warp * kWarpLanes) + i];
      operands[i] = &lanes[i]->operands;
    }
    for (;;) {
      uint32_t met = 0;
      for (uint32_t turn = 0; turn < kWarpLanes; ++turn) {
        Fibre& lane = *lanes[in_order(turn, kWarpLanes)];
        running = &lane;
        lane.own = std::move(lane.own).resume();
        if (fault_) throw Fault(*fault_);
        met += lane.state == State::kWithWarp ? 1 : 0;
      }
      if (met == 0) return;
      const auto agrees = [&](const Fibre* lane) { return lane->instruction == lanes[0]->instruction; };
      if (met < kWarpLanes || !std::ranges::all_of(lanes, agrees)) {
        throw Fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "only part of a warp reached an instruction of the whole warp");
      }
      lanes[0]->instruction(operands);
    }
  }

  // False once all the threads have ended.
  bool pass_barrier(uint32_t threads) {
    const Fibre& first = fibres_[0];
    count_ = 0;
    for (uint32_t i = 0; i < threads; ++i) {
      const Fibre& fibre = fibres_[i];
      if (fibre.state != first.state ||
          (first.state == State::kAtBarrier && fibre.barrier_line != first.barrier_line)) {
        throw Fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "only part of a block reached a barrier");
      }
      count_ += fibre.is_counted ? 1 : 0;
    }
    return first.state == State::kAtBarrier;
  }

  alignas(16) std::array<std::byte, 48 << 10> shared_ = {};
  const Launch* launch_ = nullptr;
  std::deque<Fibre> fibres_;
  std::optional<Fault> fault_;
  uint32_t count_ = 0;
  bool goes_down_ = false;
};

// It is never destroyed, as that would unwind its fibres while the process exits.
Block* block = nullptr;

}  // namespace

Thread* running = nullptr;
std::array<uint32_t, 3> running_block;

std::map<std::string, Function>& functions() {
  static std::map<std::string, Function> all;
  return all;
}

void run_grid(const Launch& launch) {
  if (block == nullptr) block = new Block();
  auto& [x, y, z] = running_block;
  try {
    for (z = 0; z < launch.grid[2]; ++z) {
      for (y = 0; y < launch.grid[1]; ++y) {
        for (x = 0; x < launch.grid[0]; ++x) block->run(launch);
      }
    }
  } catch (const Fault& fault) {
    const std::string where =
        launch.function->symbol + ", block " + std::to_string(x) + ", thread " + std::to_string(running->index);
    delete std::exchange(block, nullptr);  // Its threads are in the middle of the kernel.
    throw Fault(fault.result, where + ": " + fault.what());
  }
}

void meet_warp(WarpInstruction instruction) {
  auto& fibre = static_cast<Fibre&>(*running);
  fibre.instruction = instruction;
  fibre.pause(State::kWithWarp);
}

uint32_t meet_block(bool is_counted, uint32_t line) {
  auto& fibre = static_cast<Fibre&>(*running);
  fibre.is_counted = is_counted;
  fibre.barrier_line = line;
  fibre.pause(State::kAtBarrier);
  return block->count() * (chip.has_wrong_count ? 2 : 1);
}

}  // namespace surefoot::stand_in
