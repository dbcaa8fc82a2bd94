#include "gpu/program.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "base/error.h"
#include "gpu/ops/parameters.h"
#include "gpu/step_tables.h"

namespace surefoot::gpu {
namespace {

// Few rows exactly, and more by the tiles of the multiply.
uint32_t row_bucket(uint32_t rows, uint32_t most) {
  if (rows <= kFewRows) return rows;
  return std::min(most, static_cast<uint32_t>(rounded_up(rows, rows <= 32 ? 16 : 64)));
}

// Gives each of the chosen ops room for its largest result, in one buffer.
Allocation allocate_for_ops(const Program& program, const std::function<bool(sfp_id)>& is_chosen, Memory memory,
                            Context& context, std::map<sfp_id, Range>& ranges) {
  uint64_t total = 0;
  for (sfp_id id = 0; id < program.ops.size(); ++id) {
    if (!is_chosen(id)) continue;
    ranges[id] = {nullptr, total, program.largest_bucket().bytes_of(program.ops[id])};
    total += rounded_up(ranges[id].bytes, kBindingAlignment);
  }
  Allocation allocation = context.allocate(total, memory);
  for (auto& [id, range] : ranges) range.buffer = allocation.buffer.get();
  return allocation;
}

}  // namespace

uint64_t Bucket::rows_of(const sfp_op& op) const {
  if (op.rows == SFP_ROW_PER_FRAME) return encodes ? frames : 0;
  if (op.rows != SFP_ROWS_FIXED) return op.rows == SFP_ROW_PER_TOKEN ? rows : outputs;
  return std::accumulate(std::begin(op.outer), std::end(op.outer), uint64_t{1}, std::multiplies());
}

uint64_t Bucket::bytes_of(const sfp_op& op) const {
  return info(Format{op.format}).bytes_for(rows_of(op) * op.columns);
}

Program::Program(const sfp_graph& graph, const sfp_binding& binding, std::vector<const Weight*> graph_weights,
                 std::vector<Range> op_tensors, const Cache* kv_cache, Context& context, Transfers& transfers)
    : ops(graph.ops, graph.ops + graph.op_count),
      constants(graph.constants, graph.constants + graph.constant_count),
      weights(std::move(graph_weights)),
      tensors(std::move(op_tensors)),
      cache(kv_cache),
      max_rows(binding.max_rows),
      max_outputs(binding.max_outputs),
      max_frames(binding.max_frames) {
  for (const sfp_op& op : ops) {
    const auto rotation = backend::Rotation::of(op);
    if (op.kind == SFP_OP_ROPE && std::ranges::count(rotations, rotation) == 0) rotations.push_back(rotation);
  }

  std::vector<float> gathered;
  const auto gather = [&](sfp_id weight, float offset) {
    const auto start = static_cast<uint32_t>(gathered.size());
    for (const float value : weights[weight]->values) gathered.push_back(value + offset);
    gathered.resize(rounded_up(gathered.size(), kRunColumns));
    return start;
  };
  for (sfp_id id = 0; id < weights.size(); ++id) {
    if (graph.weights[id].is_vector != 0) vector_at[id] = gather(id, 0);
  }
  for (sfp_id id = 0; id < ops.size(); ++id) {
    const sfp_op& op = ops[id];
    if ((op.kind != SFP_OP_RMS_NORM && op.kind != SFP_OP_GAIN) || op.weights[0] == SFP_NONE) continue;
    gains_at[id] = op.gain_offset != 0 ? gather(op.weights[0], op.gain_offset) : vector_at.at(op.weights[0]);
  }
  vectors = context.allocate(gathered.size() * sizeof(float), Memory::kDevice);
  transfers.upload(vectors.whole(), std::as_bytes(std::span(gathered)));

  const auto is_input = [&](sfp_id id) { return ops[id].kind == SFP_OP_INPUT && tensors[id].buffer == nullptr; };
  inputs = allocate_for_ops(*this, is_input, Memory::kUpload, context, input_of);
  const auto is_result = [&](sfp_id id) { return ops[id].is_result != 0 && tensors[id].buffer == nullptr; };
  results = allocate_for_ops(*this, is_result, Memory::kReadback, context, result_of);
  if (!ops.empty() && is_result(ops.size() - 1) && ops.back().rows == SFP_ROW_PER_OUTPUT) {
    max_best = context.limits().shortlist;
  }
  if (max_best > 0) picks = context.allocate(uint64_t{kFewRows} * kPickRoom * sizeof(sfp_pick), Memory::kReadback);
}

Bucket Program::bucket_for(const sfp_step& step) const {
  if (step.row_count > max_rows || step.output_count > max_outputs || step.span_count > kMaxSpans ||
      step.frames.count > max_frames) {
    fail(SF_ERROR_INTERNAL, "a step of {} rows in {} spans with {} outputs is more than its program takes",
         step.row_count, step.span_count, step.output_count);
  }
  uint32_t length = 0;
  for (const sfp_span& span : std::span(step.spans, step.span_count)) {
    length = std::max(length, span.first_position + span.rows);
  }
  // A sampler's needs grow with its history, and each bucket costs a recording.
  const auto [best, among] = step.shortlist;
  const bool shortlists = best > 0 && best <= max_best && step.output_count > 0 && step.output_count <= kFewRows;
  return {.rows = row_bucket(step.row_count, max_rows),
          .outputs = row_bucket(step.output_count, max_outputs),
          .spans = std::bit_ceil(step.span_count),
          .depth = std::bit_ceil(static_cast<uint32_t>(divided_up(length, SFP_PAGE_TOKENS))),
          .pages = std::bit_ceil(step.page_count),
          .frames = row_bucket(step.frames.count, max_frames),
          .encodes = step.frames.encoded != 0,
          .best = shortlists ? std::bit_ceil(std::max(best, 64U)) : 0,
          .among = shortlists ? std::min(among, ops.back().columns) : 0};
}

std::vector<sfp_pick> Program::picks_of(uint32_t rows) const {
  std::vector<sfp_pick> all;
  for (uint32_t row = 0; row < rows; ++row) {
    const sfp_pick* own = reinterpret_cast<const sfp_pick*>(picks.whole().data()) + (size_t{row} * kPickRoom);
    if (own->place == 0 || own->place >= kPickRoom) return {};
    all.insert(all.end(), own + 1, own + 1 + own->place);
  }
  return all;
}

}  // namespace surefoot::gpu
