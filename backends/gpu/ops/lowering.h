// Turns a program's ops into the dispatches of a plan. The files of this folder choose the kernels.
//
// A gain or a norm of whole rows with no residual that only multiplies read, and a rope that only attention or a KV
// write reads, is folded into its readers: it gets no dispatch and no memory, and its operand is that of its input.
#pragma once

#include <bit>
#include <map>
#include <utility>

#include "gpu/plan.h"
#include "gpu/step_tables.h"

namespace surefoot::gpu {

// Fails with SF_ERROR_UNSUPPORTED, and what is lacking, unless the op can be lowered.
void require_kernel(const sfp_graph& graph, const sfp_op& op, const Limits& limits);

// `tables` is where the step's tables will lie.
Plan lower(const Program& program, const Bucket& bucket, const Context& context, Range tables);

// How many times a multiply in plain F32 counts, beside one in bytes, in halves or on the matrix units.
inline constexpr uint64_t kFloatSlowness = 8;

struct Lowering {
  const Program& program;
  const Bucket& bucket;
  const Context& context;
  Operand tables;
  TableLayout layout{program, bucket};
  std::vector<Operand> operands = std::vector<Operand>(program.ops.size());  // Empty until an op is lowered.
  std::vector<bool> folded = std::vector<bool>(program.ops.size());
  // Rows as the tiled multiply takes them, by their op and the kernel that laid them out.
  std::map<std::pair<sfp_id, Kernel>, Operand> prepared;
  Plan plan;

  [[nodiscard]] const sfp_op& op(sfp_id id) const { return program.ops[id]; }
  [[nodiscard]] uint32_t rows(sfp_id id) const { return static_cast<uint32_t>(bucket.rows_of(op(id))); }
  // What the shaders' `row_count` takes.
  [[nodiscard]] uint32_t rows_code(sfp_id id) const;
  // Empty where the op has no such input.
  [[nodiscard]] Operand input(sfp_id id, int index) const;
  // The op that was folded into that input, or SFP_NONE.
  [[nodiscard]] sfp_id folded_into(sfp_id id, int index) const;
  // Gives the op's result its memory: its tensor, or a new value.
  Operand place(sfp_id id);
  void add(Dispatch dispatch);
};

inline uint32_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }

// The kernels take a gain as an RMS norm that leaves the root out, which an epsilon below zero tells them.
inline float epsilon_of(const sfp_op& norm) { return norm.kind == SFP_OP_GAIN ? -1 : norm.epsilon; }

inline uint32_t groups_for(uint64_t items, uint32_t group_size) {
  return static_cast<uint32_t>(divided_up(items, group_size));
}

// rowwise.cpp
void lower_embed(Lowering& lowering, sfp_id id);     // A position op too.
void lower_rms_norm(Lowering& lowering, sfp_id id);  // A gain too.
void lower_layer_norm(Lowering& lowering, sfp_id id);
void lower_taps(Lowering& lowering, sfp_id id);
void lower_gate(Lowering& lowering, sfp_id id);
void lower_select(Lowering& lowering, sfp_id id);
// Gives the picks of the bucket's shortlist from the result of `id`.
Operand add_shortlist(Lowering& lowering, sfp_id id);

// linear.cpp. It lowers the linear ops that directly follow with the same input too.
void lower_linear(Lowering& lowering, sfp_id id);
void lower_gated_linear(Lowering& lowering, sfp_id id);

// attention.cpp
inline constexpr uint32_t kMaxHeadSize = 256;
void lower_rope(Lowering& lowering, sfp_id id);
void lower_kv_write(Lowering& lowering, sfp_id id);
void lower_attention(Lowering& lowering, sfp_id id);

}  // namespace surefoot::gpu
