// A graph, compiled into a schedule of tasks that is replayed for each step.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "common/rotation.h"
#include "common/step.h"
#include "cpu/cache.h"
#include "cpu/schedule.h"
#include "cpu/weights.h"

namespace surefoot::cpu {

// Its tasks refer to its members, so it never moves.
struct Program {
  // `tensors` has, for each op, the memory that holds its result, or null.
  Program(const sfp_graph& graph, const sfp_binding& binding, std::span<std::byte* const> tensors,
          const WeightStore& store, const Cache* kv_cache, size_t thread_count);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  [[nodiscard]] size_t max_count(sfp_rows kind) const {
    if (kind == SFP_ROW_PER_FRAME) return max_frames;
    return kind == SFP_ROW_PER_TOKEN ? max_rows : max_outputs;
  }
  [[nodiscard]] size_t max_count(const sfp_op& op) const {
    return op.rows == SFP_ROWS_FIXED ? backend::fixed_rows(op) : max_count(op.rows);
  }
  // Null where the op has none.
  [[nodiscard]] Buffer* input(const sfp_op& op, int index) const;
  [[nodiscard]] const Weight* weight(const sfp_op& op, int index) const;

  // Adds a task whose items are rows, or runs of them.
  void add_row_task(sfp_rows kind, Task task, std::function<void(size_t row, std::byte* scratch)> run_row);

  size_t threads;
  size_t max_rows;
  size_t max_outputs;
  size_t max_frames;
  std::vector<sfp_op> ops;
  std::vector<const Weight*> weights;
  std::vector<float> constants;
  const Cache* cache;  // Null if no op uses one.

  backend::Step step;
  Schedule schedule;
  std::vector<Buffer*> results;  // One for each op.

  // These stand for memory that is not the schedule's, to keep its readers and writers in order.
  Buffer& cache_order = schedule.add_buffer(0);
  Buffer& partials_order = schedule.add_buffer(0);

  // Work that several ops share.
  std::map<std::pair<const Buffer*, uintptr_t>, Buffer*> quantized;  // By the rows and the quantising function.
  std::map<backend::Rotation, Buffer*> angles;
  std::vector<float> partial_attention;
};

}  // namespace surefoot::cpu
