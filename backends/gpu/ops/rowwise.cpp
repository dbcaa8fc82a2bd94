// The ops that take each row by itself.

#include "gpu/ops/lowering.h"
#include "gpu/ops/parameters.h"

namespace surefoot::gpu {

void lower_embed(Lowering& lowering, sfp_id id) {
  const sfp_op& op = lowering.op(id);
  const Weight& table = *lowering.program.weights[op.weights[0]];
  const MatrixLayout& layout = table.layout;
  const Operand result = lowering.place(id);
  for (const Weight::Piece& piece : table.pieces) {
    lowering.add({.kernel = Kernel{"embed",
                                   0,
                                   {layout.code_bits, layout.zero, static_cast<uint32_t>(layout.scaling),
                                    op.kind == SFP_OP_POSITION ? 1U : 0U}},
                  .reads = {lowering.tables, {piece.memory.whole()}, lowering.input(id, 0)},
                  .result = result,
                  .parameters = {op.columns, layout.tile_quads, piece.first_row, piece.rows, lowering.rows_code(id),
                                 bits_of(op.scale)},
                  .grid = {lowering.rows(id), groups_for(op.columns, 64 * 16), 1},
                  .ops = {id}});
  }
}

void lower_rms_norm(Lowering& lowering, sfp_id id) {
  const sfp_op& op = lowering.op(id);
  const uint32_t heads = op.head_size != 0 ? op.columns / op.head_size : 1;
  lowering.add({.kernel = Kernel{"rms_norm", lowering.context.features(SFP_FEATURE_SUBGROUPS)},
                .reads = {lowering.input(id, 0), lowering.input(id, 1), {lowering.program.vectors.whole()}},
                .result = lowering.place(id),
                .parameters = {lowering.rows_code(id), op.columns / heads, lowering.program.gains_at.at(id),
                               bits_of(epsilon_of(op)), heads, op.inputs[1] != SFP_NONE ? 1U : 0U},
                .grid = {lowering.rows(id) * heads, 1, 1},
                .ops = {id}});
}

void lower_layer_norm(Lowering& lowering, sfp_id id) {
  const sfp_op& op = lowering.op(id);
  const std::map<sfp_id, uint32_t>& vector_at = lowering.program.vector_at;
  lowering.add({.kernel = Kernel{"layer_norm", lowering.context.features(SFP_FEATURE_SUBGROUPS)},
                .reads = {lowering.input(id, 0), {lowering.program.vectors.whole()}},
                .result = lowering.place(id),
                .parameters = {lowering.rows_code(id), op.columns, vector_at.at(op.weights[0]),
                               vector_at.at(op.weights[1]), bits_of(op.epsilon)},
                .grid = {lowering.rows(id), 1, 1},
                .ops = {id}});
}

void lower_taps(Lowering& lowering, sfp_id id) {
  const uint32_t columns = lowering.op(id).columns;
  lowering.add({.kernel = Kernel{"taps"},
                .reads = {lowering.input(id, 0), lowering.input(id, 1)},
                .result = lowering.place(id),
                .parameters = {columns / 3},
                .grid = {groups_for(uint64_t{lowering.rows(id)} * columns, kRowThreads), 1, 1},
                .ops = {id}});
}

void lower_gate(Lowering& lowering, sfp_id id) {
  const uint32_t columns = lowering.op(id).columns;
  lowering.add({.kernel = Kernel{"gate"},
                .reads = {lowering.input(id, 0), lowering.input(id, 1)},
                .result = lowering.place(id),
                .parameters = {lowering.rows_code(id), columns, static_cast<uint32_t>(lowering.op(id).gating)},
                .grid = {groups_for(uint64_t{lowering.rows(id)} * columns, kRowThreads), 1, 1},
                .ops = {id}});
}

void lower_select(Lowering& lowering, sfp_id id) {
  if (lowering.bucket.rows == 1 && lowering.bucket.outputs == 1) {
    lowering.operands[id] = lowering.input(id, 0);
    return;
  }
  const uint32_t columns = lowering.op(id).columns;
  lowering.add({.kernel = Kernel{"select"},
                .reads = {lowering.tables, lowering.input(id, 0)},
                .result = lowering.place(id),
                .parameters = {columns, lowering.layout.outputs},
                .grid = {groups_for(uint64_t{lowering.rows(id)} * columns, kRowThreads), 1, 1},
                .ops = {id}});
}

Operand add_shortlist(Lowering& lowering, sfp_id id) {
  const Operand picks = lowering.plan.add_value(uint64_t{lowering.rows(id)} * kPickRoom * sizeof(sfp_pick));
  lowering.add({.kernel = Kernel{"shortlist"},
                .reads = {lowering.operands[id]},
                .result = picks,
                .parameters = {lowering.op(id).columns, lowering.bucket.among, lowering.bucket.best},
                .grid = {lowering.rows(id), 1, 1},
                .ops = {id}});
  return picks;
}

}  // namespace surefoot::gpu
