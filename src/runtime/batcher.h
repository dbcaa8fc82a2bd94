// Joins the steps that several threads ask of one model into one pass over its weights. It has no thread of its own:
// one of the callers runs the step, and the others sleep through it.
//
// Those who were in a step come back for the next at slightly different times, so the first of them waits a little for
// the rest. Every decoding sequence is in every step, and prompts fill it up in the order in which they would finish.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "devices/device.h"
#include "runtime/control.h"
#include "runtime/prefixes.h"

namespace surefoot {

class Executor;

// Consecutive positions of a sequence, whose pages are ready to be written.
struct Stretch {
  uint64_t era = 0;
  std::span<const int32_t> sequence;  // All of it, with any that later stretches will take.
  uint32_t first_position = 0;
  size_t rows = 0;
  std::span<const uint32_t> pages;
  size_t first_output = 0;  // The rows from this one on give logits.
  std::span<float> logits;
  sfp_shortlist shortlist = {};
  bool turns_long = false;

  // Adds its first `count` rows to a step. Those that turn long must come first.
  void join(Batch& batch, size_t count) const;
  [[nodiscard]] size_t outputs_among(size_t count) const { return count - std::min(count, first_output); }
  [[nodiscard]] std::span<const int32_t> tokens() const { return sequence.subspan(first_position, rows); }
  [[nodiscard]] size_t rows_to_the_end() const { return sequence.size() - first_position; }
  [[nodiscard]] Prefix through(size_t count) const {
    return {era, turns_long, sequence.first(first_position + count), pages};
  }
};

class Batcher {
  using Clock = std::chrono::steady_clock;
  struct Request;
  struct Step;

 public:
  // What it knows of one sequence.
  class Seat {
   public:
    explicit Seat(Batcher& batcher);
    ~Seat();
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;

    // Evaluates the stretch's first rows, as Executor::step does, adds them to `offer` and says how many. That may be
    // none, as when another sequence has just offered the same tokens.
    size_t evaluate(const Stretch& stretch, Prefixes::Offer& offer, const Control& control);
    // It will not be back at once, so nobody need wait for it.
    void rest() noexcept;
    // Whether its latest step was shared.
    [[nodiscard]] bool has_company() const { return has_company_; }

   private:
    friend Batcher;

    Batcher& batcher_;
    std::thread::id thread_;
    Clock::time_point left_;  // The end of its latest step.
    uint64_t queued_at_ = 0;  // By the batcher's count of rows, when its prompt began.
    bool is_midway_ = false;  // Through a prompt.
    bool is_expected_ = false;
    uint32_t late_returns_ = 0;  // In a row.
    bool has_company_ = false;
  };

  explicit Batcher(Executor& executor) : executor_(executor) {}

 private:
  void await_step(Request& request, std::unique_lock<std::mutex>& lock);
  [[nodiscard]] bool is_on_offer(const Stretch& stretch) const;
  [[nodiscard]] bool awaits_somebody() const;
  [[nodiscard]] size_t rows_of_shared_step(size_t max_rows) const;
  void form_step(Request& caller);
  void run_alone(Request& request, std::unique_lock<std::mutex>& lock);
  void run_together(Step& step, std::unique_lock<std::mutex>& lock);
  void end_step(Step& step);
  size_t collect(const Request& request) const;

  Executor& executor_;
  std::mutex mutex_;  // Guards the rest, and the seats. It is never held during a step.
  std::condition_variable changed_;
  std::vector<Seat*> seats_;
  std::vector<Request*> waiting_;
  bool is_running_ = false;
  Clock::time_point last_end_;
  Clock::duration window_{};  // How long after that the next step waits.
  uint64_t rows_done_ = 0;
  double rows_per_second_ = 0;       // Of prompts. 0 until one has been timed.
  std::vector<float> spare_logits_;  // Kept, since the system takes milliseconds to hand out as much.
};

}  // namespace surefoot
