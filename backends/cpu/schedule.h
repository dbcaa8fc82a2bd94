// Tasks, put in stages and given memory. Threads go through the stages together, and share out each one's items.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "base/memory.h"
#include "common/host.h"
#include "cpu/kernels/runs.h"
#include "cpu/shares.h"
#include "cpu/thread_pool.h"

namespace surefoot::cpu {

// Memory that tasks pass to each other. It has an address once the schedule is finished.
struct Buffer {
  size_t bytes = 0;
  size_t stride = 0;          // In elements, if it holds rows.
  bool is_input = false;      // The host writes it before a step, so it shares its memory with no other.
  bool is_result = false;     // The host reads it after a step, so no later buffer takes its memory.
  std::byte* data = nullptr;  // Given from the start, with no `bytes`, if it is a tensor's.
  Format format = Format::kF32;

  size_t first_stage = 0;
  size_t last_stage = 0;
  size_t stages_written = 0;  // One past the last stage that writes it.

  [[nodiscard]] Rows rows() const { return {reinterpret_cast<float*>(data), stride}; }
  [[nodiscard]] Elements elements() const { return {data, format}; }
};

struct Task {
  std::string kernel;          // Its name in timings.
  std::vector<Buffer*> reads;  // Null entries are passed over.
  std::vector<Buffer*> writes;
  size_t scratch_bytes = 0;
  // Called before each step, on the host's thread: how many independent items does the step have? It may allocate.
  // A thread mostly gets neighbouring items, in order, and they cost little to take: the smaller, the fairer.
  std::function<size_t()> plan;
  // Never throws. The scratch memory is the thread's own, and is aligned to 64 bytes.
  std::function<void(size_t item, std::byte* scratch)> run;
};

class Schedule {
 public:
  Buffer& add_buffer(size_t bytes) { return buffers_.emplace_back(Buffer{.bytes = rounded_up(bytes, 64)}); }
  Buffer& add_rows(size_t rows, size_t columns);

  // The tasks that are added from now on belong to this op.
  void start_op(sfp_id op) { op_ = op; }
  // A task joins the last stage, unless it reads what that writes or writes what that uses.
  void add(Task task);
  void finish(size_t threads);

  // In a timed step the tasks run one after another, so that each has a time of its own.
  void plan(bool timed);
  // The job for each thread. Once `abandoned` is set, items are skipped.
  void work(ThreadPool::Worker& worker, const std::atomic<bool>& abandoned);
  // Once a timed step has ended: one for each task that had items.
  [[nodiscard]] std::vector<sfp_timing> timings() const;

 private:
  // Tasks that run together in a step. Only those with items make one.
  struct Round {
    size_t first_task = 0;
    Shares::Stage stage;
    size_t items = 0;
    backend::Clock::time_point ended;  // In a timed step.
    alignas(64) std::atomic<size_t> done = 0;
  };

  struct Entry {
    Task task;
    size_t stage = 0;
    sfp_id op = SFP_NONE;
  };

  std::deque<Buffer> buffers_;
  std::vector<Entry> entries_;
  size_t stages_ = 0;
  sfp_id op_ = SFP_NONE;

  std::vector<size_t> counts_;  // Each task's items in this step.
  std::vector<Round> rounds_;   // One for each task, of which this step uses the first `round_count_`.
  size_t round_count_ = 0;
  Shares shares_;
  bool timed_ = false;
  backend::Clock::time_point started_;
  size_t scratch_bytes_ = 0;
  Pages memory_;
  Pages scratch_;
};

}  // namespace surefoot::cpu
