#include "gpu/ops/lowering.h"

#include "base/error.h"
#include "gpu/ops/parameters.h"
#include "gpu/ops/tensor_ops.h"

namespace surefoot::gpu {
namespace {

bool may_have_gains(const sfp_op& op) { return op.kind == SFP_OP_RMS_NORM || op.kind == SFP_OP_GAIN; }

bool can_take_in(const Program& program, const sfp_op& reader, const sfp_op& op) {
  if (may_have_gains(op)) {
    const bool only_scales_rows = op.weights[0] != SFP_NONE && op.head_size == 0 && op.inputs[1] == SFP_NONE;
    return only_scales_rows && (reader.kind == SFP_OP_LINEAR || reader.kind == SFP_OP_GATED_LINEAR);
  }
  return op.kind == SFP_OP_ROPE && (reader.kind == SFP_OP_ATTENTION || reader.kind == SFP_OP_KV_WRITE) &&
         program.cache->layer(reader.layer).shape.head_size == op.head_size;
}

std::vector<bool> foldable_ops(const Program& program) {
  std::vector<bool> foldable;
  foldable.reserve(program.ops.size());
  for (const sfp_op& reader : program.ops) {
    foldable.push_back((may_have_gains(reader) || reader.kind == SFP_OP_ROPE) && reader.is_result == 0 &&
                       program.tensors[foldable.size()].buffer == nullptr);
    const auto [x, y] = reader.inputs;
    if (x != SFP_NONE && !can_take_in(program, reader, program.ops[x])) foldable[x] = false;
    if (y != SFP_NONE) foldable[y] = false;
  }
  return foldable;
}

void lower_input(Lowering& lowering, sfp_id id) {
  const Operand operand = lowering.place(id);
  const auto written = lowering.program.input_of.find(id);
  if (written == lowering.program.input_of.end()) return;
  lowering.plan.inputs.emplace_back(written->second.part(0, lowering.bucket.bytes_of(lowering.op(id))), operand);
}

using Lower = void (*)(Lowering&, sfp_id);

// Null where there is no kernel.
Lower lowering_for(const sfp_op& op) {
  switch (op.kind) {
    case SFP_OP_INPUT:
      return lower_input;
    case SFP_OP_EMBED:
    case SFP_OP_POSITION:
      return lower_embed;
    case SFP_OP_RMS_NORM:
      return op.weights[0] != SFP_NONE ? lower_rms_norm : lower_normalize;
    case SFP_OP_GAIN:
      return lower_rms_norm;
    case SFP_OP_LINEAR:
      return lower_linear;
    case SFP_OP_GATED_LINEAR:
      return lower_gated_linear;
    case SFP_OP_GATE:
      return lower_gate;
    case SFP_OP_ROPE:
      return lower_rope;
    case SFP_OP_KV_WRITE:
      return lower_kv_write;
    case SFP_OP_ATTENTION:
      return lower_attention;
    case SFP_OP_SELECT:
      return lower_select;
    case SFP_OP_TAPS:
      return lower_taps;
    case SFP_OP_LAYER_NORM:
      return op.weights[0] != SFP_NONE ? lower_layer_norm : lower_normalize;
    case SFP_OP_SOFTMAX:
      return lower_normalize;
    case SFP_OP_MATMUL:
      return lower_product;
    case SFP_OP_BINARY:
      return lower_binary;
    default:
      return nullptr;
  }
}

}  // namespace

void require_kernel(const sfp_graph& graph, const sfp_op& op, const Limits& limits) {
  if (lowering_for(op) == nullptr) fail(SF_ERROR_UNSUPPORTED, "the GPU engine has no kernel for this kind of op");
  if (op.kind == SFP_OP_KV_WRITE || op.kind == SFP_OP_ATTENTION) {
    const sfp_cache_layer& layer = graph.cache_layers[op.layer];
    if (Format{layer.format} != Format::kF16) {
      fail(SF_ERROR_UNSUPPORTED, "a KV cache in {} is not supported", info(Format{layer.format}).name);
    }
    if (layer.head_size > kMaxHeadSize) {
      fail(SF_ERROR_UNSUPPORTED, "heads of {} features are more than the {} that fit in shared memory", layer.head_size,
           kMaxHeadSize);
    }
  }
  require_short_sums(graph, op);
  if (const uint64_t bytes = Bucket{}.bytes_of(op); bytes > limits.binding_bytes) {
    fail(SF_ERROR_UNSUPPORTED, "a tensor of {} is more than the {} that the GPU can bind", formatted_bytes(bytes),
         formatted_bytes(limits.binding_bytes));
  }
}

Plan lower(const Program& program, const Bucket& bucket, const Context& context, Range tables) {
  Lowering lowering{program, bucket, context, {tables}};
  lowering.folded = foldable_ops(program);
  for (sfp_id id = 0; id < program.ops.size(); ++id) {
    if (lowering.rows(id) == 0) continue;
    if (lowering.folded[id]) {
      lowering.operands[id] = lowering.input(id, 0);
    } else if (lowering.operands[id].range.bytes == 0) {
      lowering_for(program.ops[id])(lowering, id);
    }
  }
  for (const auto& [id, range] : program.result_of) {
    const uint64_t bytes = bucket.bytes_of(program.ops[id]);
    if (bytes == 0) continue;
    const std::pair result(lowering.operands[id], range.part(0, bytes));
    if (bucket.best > 0 && id + 1 == program.ops.size()) {
      lowering.plan.withheld = result;
      lowering.plan.results.emplace_back(add_shortlist(lowering, id), program.picks.whole());
    } else {
      lowering.plan.results.push_back(result);
    }
  }
  lowering.plan.lay_out_arena();
  return std::move(lowering.plan);
}

uint32_t Lowering::rows_code(sfp_id id) const {
  if (op(id).rows == SFP_ROWS_FIXED) return rows(id);
  if (op(id).rows == SFP_ROW_PER_FRAME) return kPerFrame;
  return op(id).rows == SFP_ROW_PER_TOKEN ? kPerToken : kPerOutput;
}

Operand Lowering::input(sfp_id id, int index) const {
  return op(id).inputs[index] == SFP_NONE ? Operand{} : operands[op(id).inputs[index]];
}

sfp_id Lowering::folded_into(sfp_id id, int index) const {
  return folded[op(id).inputs[index]] ? op(id).inputs[index] : SFP_NONE;
}

Operand Lowering::place(sfp_id id) {
  const uint64_t bytes = bucket.bytes_of(op(id));
  const Range tensor = program.tensors[id];
  return operands[id] =
             tensor.buffer != nullptr ? Operand{tensor.part(0, rounded_up(bytes, kQuadBytes))} : plan.add_value(bytes);
}

void Lowering::add(Dispatch dispatch) {
  std::erase(dispatch.ops, SFP_NONE);
  uint64_t largest = dispatch.result.range.bytes;
  for (const Operand& read : dispatch.reads) largest = std::max(largest, read.range.bytes);
  if (largest > context.limits().binding_bytes) {
    fail(SF_ERROR_UNSUPPORTED, "it cannot run {} on {} rows: that takes {} at once, and the GPU can bind {}",
         op(dispatch.ops.front()).name, rows(dispatch.ops.front()), formatted_bytes(largest),
         formatted_bytes(context.limits().binding_bytes));
  }
  plan.dispatches.push_back(std::move(dispatch));
}

}  // namespace surefoot::gpu
