#include "cpu/schedule.h"

#include <algorithm>

#include "cpu/thread_pool.h"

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
  const auto just_written = [&](const Buffer* buffer) { return buffer->stages_written == stages_.size(); };
  const auto in_use = [&](const Buffer* buffer) {
    return buffer->stages_written > 0 && buffer->last_stage + 1 == stages_.size();
  };
  if (stages_.empty() || std::ranges::any_of(task.reads, just_written) || std::ranges::any_of(task.writes, in_use)) {
    stages_.emplace_back();
  }

  const size_t stage = stages_.size() - 1;
  for (Buffer* buffer : task.reads) buffer->last_stage = stage;
  for (Buffer* buffer : task.writes) {
    if (buffer->stages_written == 0) buffer->first_stage = stage;
    buffer->last_stage = stage;
    buffer->stages_written = stage + 1;
  }
  scratch_bytes_ = std::max(scratch_bytes_, rounded_up(task.scratch_bytes, 64));
  TimedTask& timed = timed_tasks_.emplace_back();
  timed.stage = stage;
  timed.task = stages_.back().tasks.size();
  timed.op = op_;
  stages_.back().tasks.push_back(std::move(task));
  stages_.back().ends.push_back(0);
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
    slot->busy_until = buffer.is_input || buffer.is_result ? stages_.size() : buffer.last_stage;
    offsets.push_back(slot->offset);
  }
  memory_ = Pages(total);
  scratch_ = Pages(threads * scratch_bytes_);
  for (size_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].data == nullptr) buffers_[i].data = memory_.data() + offsets[i];
  }
}

void Schedule::Work::reset(size_t count) {
  items = count;
  taken.store(0, std::memory_order_relaxed);
  done.store(0, std::memory_order_relaxed);
}

void Schedule::plan(bool timed) {
  for (Stage& stage : stages_) {
    size_t items = 0;
    for (size_t i = 0; i < stage.tasks.size(); ++i) stage.ends[i] = items += stage.tasks[i].plan();
    stage.work.reset(items);
  }
  timed_ = timed;
  if (!timed) return;
  for (TimedTask& each : timed_tasks_) {
    const std::vector<size_t>& ends = stages_[each.stage].ends;
    each.work.reset(ends[each.task] - (each.task > 0 ? ends[each.task - 1] : 0));
  }
  started_ = backend::Clock::now();
}

// Runs items until none is left to take, and then waits for those in other threads' hands.
template <typename Run>
void Schedule::share(Work& work, const std::atomic<bool>& abandoned, Run run) const {
  const auto take = [&] { return work.taken.fetch_add(1, std::memory_order_relaxed); };
  size_t finished = 0;
  for (size_t item = take(); item < work.items; item = take(), ++finished) {
    if (!abandoned.load(std::memory_order_relaxed)) run(item);
  }
  if (finished > 0) {
    // The clock is read before the others may go on, so that the times of a step never run backwards.
    const auto now = timed_ ? backend::Clock::now() : backend::Clock::time_point();
    if (work.done.fetch_add(finished, std::memory_order_release) + finished == work.items && timed_) work.ended = now;
  }
  await(work.done, work.items);
}

void Schedule::work(size_t thread, const std::atomic<bool>& abandoned) {
  std::byte* scratch = scratch_.data() + (thread * scratch_bytes_);
  if (timed_) {
    for (TimedTask& each : timed_tasks_) {
      share(each.work, abandoned, [&](size_t item) { stages_[each.stage].tasks[each.task].run(item, scratch); });
    }
    return;
  }
  for (Stage& stage : stages_) {
    if (stage.work.items == 0) continue;
    size_t task = 0;
    share(stage.work, abandoned, [&](size_t item) {
      while (item >= stage.ends[task]) ++task;
      stage.tasks[task].run(item - (task > 0 ? stage.ends[task - 1] : 0), scratch);
    });
  }
}

std::vector<sfp_timing> Schedule::timings() const {
  std::vector<sfp_timing> timings;
  backend::Clock::duration elapsed{};
  for (const TimedTask& each : timed_tasks_) {
    if (each.work.items == 0) continue;
    const backend::Clock::duration start = std::exchange(elapsed, each.work.ended - started_);
    timings.push_back(backend::timing_of(stages_[each.stage].tasks[each.task].kernel, each.op, start, elapsed));
  }
  return timings;
}

}  // namespace surefoot::cpu
