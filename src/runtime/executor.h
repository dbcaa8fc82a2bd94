// A loaded decoder, and the pages of the KV cache that its sequences share. Any thread may call it, and steps take
// turns.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/pipeline.h"

namespace surefoot {

class Executor {
 public:
  explicit Executor(Pipeline loaded, bool profiled = false);

  [[nodiscard]] const std::string& device_id() const { return device_id_; }
  [[nodiscard]] int threads() const { return pipeline_.leader().threads.threads; }
  [[nodiscard]] uint32_t gpu_layers() const { return pipeline_.plan().gpu_layers; }
  [[nodiscard]] size_t logit_count() const { return logit_count_; }
  // Whether its steps are to be timed.
  [[nodiscard]] bool is_profiled() const { return profiled_; }

  // These wait for the step in hand.
  [[nodiscard]] Profile profile();
  [[nodiscard]] std::optional<sfp_counters> gpu_counters();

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

  uint32_t take_page_in_turn();
  void remove_unused_pages() noexcept;  // With the mutex held and the devices idle.

  Pipeline pipeline_;  // Its pages change only with the mutex held.
  std::string device_id_;
  size_t logit_count_;
  bool profiled_;
  Profile profile_;

  mutable std::mutex mutex_;  // Guards what follows, and is never held during a step.
  std::condition_variable turn_ended_;
  std::vector<const Turn*> queue_;    // The first has the devices.
  std::vector<uint32_t> references_;  // To each page.
  bool removal_wanted_ = false;
};

}  // namespace surefoot
