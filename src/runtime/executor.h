// A decoder on its device: the weights, the compiled program, and the pages of the KV cache that its sequences share.
// Any thread may call it, and steps take turns.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "devices/choice.h"
#include "models/decoder.h"
#include "runtime/control.h"

namespace surefoot {

// What loading takes of a device's memory: the weights, the first page of the cache and room to work in.
uint64_t bytes_to_start(const Graph& graph);

class Executor {
 public:
  // Enough rows that a pass over the weights costs little beside the arithmetic, and few enough that a cancelled
  // prompt loses little.
  static constexpr uint32_t kMaxRows = 256;
  static constexpr uint32_t kMaxOutputs = 64;

  // Loads the weights. A model that does not fit is refused before any is read.
  Executor(const Decoder& decoder, Choice choice, const Control& control);

  [[nodiscard]] const std::string& device_id() const { return choice_.verdict.id; }
  [[nodiscard]] bool is_on_gpu() const { return choice_.verdict.is_gpu(); }
  [[nodiscard]] int threads() const { return choice_.threads.threads; }
  [[nodiscard]] size_t logit_count() const { return logit_count_; }

  // Runs one step and writes its outputs' logits, which are then all finite.
  void step(const Batch& batch, std::span<float> logits, const Control& control);

  // Pages are counted: each of these hands out, or gives back, one reference.
  uint32_t take_page(const Control& control);
  void share_page(uint32_t page);
  void release_page(uint32_t page) noexcept;
  // Swaps a reference to `page` for one to a page with the same content that nobody else holds.
  uint32_t make_page_private(uint32_t page, const Control& control);

  // Pages that are given back keep their memory for the next taker, until this. It never waits for a step.
  void return_unused_pages() noexcept;

  [[nodiscard]] size_t pages_in_use() const;
  [[nodiscard]] size_t pages_in_memory() const;

 private:
  class Turn;

  struct Page {
    uint32_t references = 0;
    bool has_memory = false;
  };

  uint32_t take_page_in_turn();
  void remove_unused_pages() noexcept;  // With the mutex held and the device idle.

  Choice choice_;
  ValueId logits_;
  size_t logit_count_;
  sfp_id cache_ = SFP_NONE;
  sfp_id program_ = SFP_NONE;

  mutable std::mutex mutex_;  // Guards what follows, and is never held during a step.
  std::condition_variable turn_ended_;
  std::vector<const Turn*> queue_;  // The first has the device.
  std::vector<Page> pages_;
  bool removal_wanted_ = false;
};

}  // namespace surefoot
