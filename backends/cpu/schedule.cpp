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
      return !buffer.pinned && candidate.bytes == buffer.bytes && candidate.busy_until < buffer.first_stage;
    });
    if (slot == slots.end()) slot = slots.insert(slot, {std::exchange(total, total + buffer.bytes), buffer.bytes, 0});
    slot->busy_until = buffer.pinned ? stages_.size() : buffer.last_stage;
    offsets.push_back(slot->offset);
  }
  memory_ = Pages(total);
  scratch_ = Pages(threads * scratch_bytes_);
  for (size_t i = 0; i < buffers_.size(); ++i) buffers_[i].data = memory_.data() + offsets[i];
}

void Schedule::plan() {
  for (Stage& stage : stages_) {
    size_t items = 0;
    for (size_t i = 0; i < stage.tasks.size(); ++i) stage.ends[i] = items += stage.tasks[i].plan();
    stage.taken.store(0, std::memory_order_relaxed);
    stage.done.store(0, std::memory_order_relaxed);
  }
}

void Schedule::work(size_t thread, const std::atomic<bool>& abandoned) {
  std::byte* scratch = scratch_.data() + (thread * scratch_bytes_);
  for (Stage& stage : stages_) {
    const size_t items = stage.ends.back();
    const auto take = [&] { return stage.taken.fetch_add(1, std::memory_order_relaxed); };
    size_t task = 0;
    size_t finished = 0;
    for (size_t item = take(); item < items; item = take(), ++finished) {
      if (abandoned.load(std::memory_order_relaxed)) continue;
      while (item >= stage.ends[task]) ++task;
      stage.tasks[task].run(item - (task > 0 ? stage.ends[task - 1] : 0), scratch);
    }
    if (finished > 0) stage.done.fetch_add(finished, std::memory_order_release);
    await(stage.done, items);
  }
}

}  // namespace surefoot::cpu
