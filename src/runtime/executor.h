// A loaded network, and the pages of the KV cache that its sequences share. Any thread may call it, and steps take
// turns, unless its batcher has joined them.
//
// When a GPU fails, the model is placed again and every page is gone. That begins a new *era*, and a call that names
// an earlier one throws CacheLost: its sequence has the tokens, and evaluates them again.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/batcher.h"
#include "runtime/planner.h"
#include "runtime/prefixes.h"
#include "runtime/speed_watch.h"

namespace surefoot {

struct CacheLost {};

class Executor {
 public:
  using Era = uint64_t;

  // Where the model is, or was last.
  struct Whereabouts {
    std::string device_id;
    std::string reason;
    int threads = 0;
    uint32_t gpu_layers = 0;
    uint32_t max_rows = 0;  // Of a step.

    bool operator==(const Whereabouts&) const = default;
  };

  explicit Executor(Placed placed, bool profiled = false);

  [[nodiscard]] Whereabouts whereabouts() const;
  [[nodiscard]] std::string device_id() const { return whereabouts().device_id; }
  [[nodiscard]] uint32_t gpu_layers() const { return whereabouts().gpu_layers; }
  [[nodiscard]] size_t logit_count() const { return logit_count_; }
  // A longer sequence turns by rope's long frequencies. 0 is none.
  [[nodiscard]] size_t short_context() const { return short_context_; }
  // Whether its steps are to be timed.
  [[nodiscard]] bool is_profiled() const { return profiled_; }
  [[nodiscard]] Era era() const { return era_; }

  [[nodiscard]] Batcher& batcher() { return batcher_; }
  [[nodiscard]] Prefixes& prefixes() { return prefixes_; }

  // These wait for the step in hand.
  [[nodiscard]] Profile profile();
  [[nodiscard]] std::optional<sfp_counters> gpu_counters();

  // Runs one step and writes its outputs' logits, as Pipeline::run does.
  void step(Era era, const Batch& batch, std::span<float> logits, const Control& control, const Cargo& cargo = {});

  // Pages are counted: each of these hands out, or gives back, one reference to each.
  void take_pages(Era era, std::vector<uint32_t>& pages, size_t new_size, const Control& control);
  void share_page(Era era, uint32_t page);
  void release_page(Era era, uint32_t page) noexcept;
  // Swaps a reference to `page` for one to a page with the same content that nobody else holds.
  uint32_t make_page_private(Era era, uint32_t page, const Control& control);

  // Pages that are given back keep their memory for the next taker, until this. It never waits for a step.
  void return_unused_pages() noexcept;

  [[nodiscard]] size_t pages_in_use() const;
  [[nodiscard]] size_t pages_in_memory() const;

 private:
  class Turn;

  // Takes a turn for `action`, and fails over if a GPU fails in it.
  template <typename Action>
  void on_devices(Era era, size_t rows, const Control& control, const Action& action);
  void give_up_pipeline(const Mishap& mishap);
  void place_again(const CancelFlag& cancel, std::vector<Event>& events);
  void install(Pipeline pipeline);
  uint32_t take_page_in_turn();
  void remove_unused_pages() noexcept;  // With the mutex held and the devices idle.

  std::unique_ptr<Planner> planner_;
  size_t logit_count_;
  size_t short_context_;
  bool profiled_;
  Batcher batcher_{*this};
  Prefixes prefixes_;

  // For whoever has the turn.
  Profile profile_;
  SpeedWatch speed_;
  std::optional<Event> failover_;  // The one that is under way.

  mutable std::mutex mutex_;          // Guards the rest of this group, and is never held during a step.
  std::optional<Pipeline> pipeline_;  // The turn is enough to use it. It is empty while there is no device.
  std::atomic<Era> era_ = 0;
  std::condition_variable turn_ended_;
  std::vector<const Turn*> queue_;    // The first has the devices.
  std::vector<uint32_t> references_;  // To each page.
  bool removal_wanted_ = false;

  mutable std::mutex whereabouts_mutex_;  // Never held across a call to a device, which may hang.
  Whereabouts whereabouts_;
};

}  // namespace surefoot
