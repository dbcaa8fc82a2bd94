#include "cpu/schedule.h"

#include <algorithm>
#include <utility>

namespace surefoot::cpu {

Buffer& Schedule::add_rows(size_t rows, size_t columns) {
  // One cache line more, so that a column of a power-of-two width does not fall into a single set of the cache.
  const size_t stride = rounded_up(columns, kRowPadding) + 16;
  Buffer& buffer = add_buffer(rows * stride * sizeof(float));
  buffer.stride = stride;
  return buffer;
}

void Schedule::add(Task task) {
  std::erase(task.reads, nullptr);
  const auto just_written = [&](const Buffer* buffer) { return buffer->stages_written == stages_; };
  const auto in_use = [&](const Buffer* buffer) {
    return buffer->stages_written > 0 && buffer->last_stage + 1 == stages_;
  };
  if (stages_ == 0 || std::ranges::any_of(task.reads, just_written) || std::ranges::any_of(task.writes, in_use)) {
    ++stages_;
  }

  const size_t stage = stages_ - 1;
  for (Buffer* buffer : task.reads) buffer->last_stage = stage;
  for (Buffer* buffer : task.writes) {
    if (buffer->stages_written == 0) buffer->first_stage = stage;
    buffer->last_stage = stage;
    buffer->stages_written = stage + 1;
  }
  scratch_bytes_ = std::max(scratch_bytes_, rounded_up(task.scratch_bytes, 64));
  entries_.push_back({std::move(task), stage, op_});
}

void Schedule::finish(size_t threads) {
  // Layers repeat, so a buffer nearly always finds a slot of just its size that an earlier one has left.
  struct Slot {
    size_t offset;
    size_t bytes;
    size_t busy_until;
  };
  std::vector<Slot> slots;
  std::vector<size_t> offsets;
  size_t total = 0;
  for (const Buffer& buffer : buffers_) {
    auto slot = std::ranges::find_if(slots, [&](const Slot& candidate) {
      return !buffer.is_input && candidate.bytes == buffer.bytes && candidate.busy_until < buffer.first_stage;
    });
    if (slot == slots.end()) slot = slots.insert(slot, {std::exchange(total, total + buffer.bytes), buffer.bytes, 0});
    slot->busy_until = buffer.is_input || buffer.is_result ? stages_ : buffer.last_stage;
    offsets.push_back(slot->offset);
  }
  counts_.resize(entries_.size());
  rounds_ = std::vector<Round>(entries_.size());
  shares_ = Shares(threads);
  memory_ = Pages(total);
  scratch_ = Pages(threads * scratch_bytes_);
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].data == nullptr) buffers_[i].data = memory_.data() + offsets[i];
  }
}

void Schedule::plan(bool timed) {
  round_count_ = 0;
  size_t items = 0;
  for (size_t task = 0; task < entries_.size(); ++task) {
    counts_[task] = entries_[task].task.plan();
    if (counts_[task] == 0) continue;
    if (timed || round_count_ == 0 || entries_[rounds_[round_count_ - 1].first_task].stage != entries_[task].stage) {
      Round& added = rounds_[round_count_++];
      added.first_task = task;
      added.stage.earlier = items;
      added.done.store(0, std::memory_order_relaxed);
    }
    items += counts_[task];
    Round& round = rounds_[round_count_ - 1];
    round.stage.counts = std::span(counts_).first(task + 1).subspan(round.first_task);
    round.items = items - round.stage.earlier;
  }
  shares_.reset();
  timed_ = timed;
  if (timed) started_ = backend::Clock::now();
}

void Schedule::work(ThreadPool::Worker& worker, const std::atomic<bool>& abandoned) {
  std::byte* scratch = scratch_.data() + (worker.index() * scratch_bytes_);
  for (size_t index = 0; index < round_count_; ++index) {
    Round& round = rounds_[index];
    if (round.done.load(std::memory_order_relaxed) < round.items) {
      const size_t taken = shares_.take(round.stage, worker.index(), worker.team(), [&](size_t task, size_t item) {
        if (!abandoned.load(std::memory_order_relaxed)) entries_[round.first_task + task].task.run(item, scratch);
      });
      if (taken > 0 && round.done.fetch_add(taken, std::memory_order_acq_rel) + taken == round.items) {
        if (timed_) round.ended = backend::Clock::now();
        worker.end_stage();
      }
    }
    if (!worker.await_stages(index + 1)) return;
  }
}

std::vector<sfp_timing> Schedule::timings() const {
  std::vector<sfp_timing> timings;
  backend::Clock::duration elapsed{};
  for (const Round& round : std::span(rounds_).first(timed_ ? round_count_ : 0)) {
    const Entry& entry = entries_[round.first_task];
    const backend::Clock::duration start = std::exchange(elapsed, round.ended - started_);
    timings.push_back(backend::timing_of(entry.task.kernel, entry.op, start, elapsed));
  }
  return timings;
}

}  // namespace surefoot::cpu
