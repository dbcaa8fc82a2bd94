#include "cpu/program.h"

#include <algorithm>

#include "base/error.h"
#include "cpu/tasks/tasks.h"

namespace surefoot::cpu {

Program::Program(const sfp_graph& graph, const sfp_binding& binding, const WeightStore& store, const Cache* kv_cache,
                 size_t thread_count)
    : threads(thread_count),
      max_rows(binding.max_rows),
      max_outputs(binding.max_outputs),
      ops(graph.ops, graph.ops + graph.op_count),
      constants(graph.constants, graph.constants + graph.constant_count),
      cache(kv_cache) {
  for (const sfp_id id : std::span(binding.weights, graph.weight_count)) weights.push_back(&store.at(id));
  for (const sfp_op& op : ops) {
    Buffer& out = op.kind == SFP_OP_KV_WRITE ? cache_order : schedule.add_rows(max_count(op.rows), op.columns);
    out.pinned = op.is_result != 0 || op.kind == SFP_OP_INPUT;
    schedule.start_op(static_cast<sfp_id>(results.size()));
    results.push_back(&out);
    switch (op.kind) {
      case SFP_OP_INPUT:
        break;
      case SFP_OP_EMBED:
        add_embed(*this, op, out);
        break;
      case SFP_OP_RMS_NORM:
        add_rms_norm(*this, op, out);
        break;
      case SFP_OP_LINEAR:
        add_linear(*this, op, out);
        break;
      case SFP_OP_GATED_LINEAR:
        add_gated_linear(*this, op, out);
        break;
      case SFP_OP_GATE:
        add_gate(*this, op, out);
        break;
      case SFP_OP_ROPE:
        add_rope(*this, op, out);
        break;
      case SFP_OP_KV_WRITE:
        add_kv_write(*this, op);
        break;
      case SFP_OP_ATTENTION:
        add_attention(*this, op, out);
        break;
      case SFP_OP_SELECT:
        add_select(*this, op, out);
        break;
      default:
        fail(SF_ERROR_UNSUPPORTED, "the CPU has no op of kind {}", static_cast<int>(op.kind));
    }
  }
  schedule.finish(threads);
}

Buffer* Program::input(const sfp_op& op, int index) const {
  return op.inputs[index] == SFP_NONE ? nullptr : results[op.inputs[index]];
}

const Weight* Program::weight(const sfp_op& op, int index) const {
  return op.weights[index] == SFP_NONE ? nullptr : weights[op.weights[index]];
}

void Program::add_row_task(sfp_rows kind, Task task, std::function<void(size_t, std::byte*)> run_row) {
  constexpr size_t kItemRows = 8;
  task.plan = [this, kind] { return divided_up(step.count(kind), kItemRows); };
  task.run = [this, kind, run_row = std::move(run_row)](size_t item, std::byte* scratch) {
    const size_t end = std::min(step.count(kind), (item + 1) * kItemRows);
    for (size_t row = item * kItemRows; row < end; ++row) run_row(row, scratch);
  };
  schedule.add(std::move(task));
}

}  // namespace surefoot::cpu
