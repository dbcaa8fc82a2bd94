#include "cpu/program.h"

#include <algorithm>

#include "base/error.h"
#include "cpu/tasks/tasks.h"

namespace surefoot::cpu {
namespace {

Buffer& add_result(Program& program, const sfp_op& op, std::byte* tensor) {
  if (op.kind == SFP_OP_KV_WRITE) return program.cache_order;
  if (op.rows != SFP_ROWS_FIXED) return program.schedule.add_rows(program.max_count(op), op.columns);
  if (tensor == nullptr && Format{op.format} != Format::kF32) {
    fail(SF_ERROR_INTERNAL, "op {} is in {} but is bound to no tensor", op.name, info(Format{op.format}).name);
  }
  // Fixed rows lie end to end.
  Buffer& buffer = program.schedule.add_buffer(tensor == nullptr ? backend::tensor_bytes(op) : 0);
  buffer.stride = op.columns;
  buffer.data = tensor;
  buffer.format = Format{op.format};
  return buffer;
}

}  // namespace

Program::Program(const sfp_graph& graph, const sfp_binding& binding, std::span<std::byte* const> tensors,
                 const WeightStore& store, const Cache* kv_cache, size_t thread_count)
    : threads(thread_count),
      max_rows(binding.max_rows),
      max_outputs(binding.max_outputs),
      max_frames(binding.max_frames),
      ops(graph.ops, graph.ops + graph.op_count),
      constants(graph.constants, graph.constants + graph.constant_count),
      cache(kv_cache) {
  for (const sfp_id id : std::span(binding.weights, graph.weight_count)) weights.push_back(&store.at(id));
  for (const sfp_op& op : ops) {
    Buffer& out = add_result(*this, op, tensors[results.size()]);
    out.is_input = op.kind == SFP_OP_INPUT;
    out.is_result = op.is_result != 0;
    schedule.start_op(static_cast<sfp_id>(results.size()));
    results.push_back(&out);
    switch (op.kind) {
      case SFP_OP_INPUT:
        break;
      case SFP_OP_EMBED:
        add_embed(*this, op, out);
        break;
      case SFP_OP_RMS_NORM:
        (op.weights[0] == SFP_NONE ? add_plain_norm : add_rms_norm)(*this, op, out);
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
      case SFP_OP_LAYER_NORM:
        (op.weights[0] == SFP_NONE ? add_plain_norm : add_layer_norm)(*this, op, out);
        break;
      case SFP_OP_SOFTMAX:
        add_softmax(*this, op, out);
        break;
      case SFP_OP_MATMUL:
        add_matmul(*this, op, out);
        break;
      case SFP_OP_BINARY:
        add_binary(*this, op, out);
        break;
      case SFP_OP_POSITION:
        add_position(*this, op, out);
        break;
      case SFP_OP_TAPS:
        add_taps(*this, op, out);
        break;
      case SFP_OP_GAIN:
        add_gain(*this, op, out);
        break;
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
