// Rope, the KV write and attention.

#include <algorithm>

#include "gpu/ops/kernel_choice.h"
#include "gpu/ops/lowering.h"
#include "gpu/ops/parameters.h"

namespace surefoot::gpu {
namespace {

// The parameters that describe a rope op, or for SFP_NONE, and then `others`.
std::vector<uint32_t> after_rotation(const Lowering& lowering, sfp_id rope, std::initializer_list<uint32_t> others) {
  std::vector<uint32_t> parameters(3);
  if (rope != SFP_NONE) {
    const sfp_op& op = lowering.op(rope);
    const std::vector<backend::Rotation>& rotations = lowering.program.rotations;
    const auto index = std::ranges::find(rotations, backend::Rotation::of(op)) - rotations.begin();
    parameters = {lowering.layout.turns[index], op.pairs, op.interleaved};
  }
  for (const uint32_t other : others) parameters.push_back(other);
  return parameters;
}

// How many shares each query's pages go in, so that a large GPU has a few groups for each of its cores. They take no
// more room than the result of a step of the most rows, which the planner has counted.
uint32_t splits_for(uint32_t groups, uint32_t most_splits, uint32_t pages, uint64_t split_bytes, const Limits& limits) {
  constexpr uint64_t kGroupsWanted = 1024;
  constexpr uint64_t kMostSplits = 64;
  const uint64_t room = std::min(limits.binding_bytes, split_bytes * most_splits);
  return std::max<uint32_t>(1, std::min({kGroupsWanted / groups, uint64_t{pages}, kMostSplits, room / split_bytes}));
}

}  // namespace

void lower_rope(Lowering& lowering, sfp_id id) {
  const sfp_op& op = lowering.op(id);
  lowering.add({.kernel = Kernel{"rope"},
                .reads = {lowering.tables, lowering.input(id, 0)},
                .result = lowering.place(id),
                .parameters = after_rotation(lowering, id, {op.columns, op.head_size}),
                .grid = {groups_for(uint64_t{lowering.rows(id)} * op.columns, kRowThreads), 1, 1},
                .ops = {id}});
}

void lower_kv_write(Lowering& lowering, sfp_id id) {
  const Cache::Layer& layer = lowering.program.cache->layer(lowering.op(id).layer);
  const sfp_id rope = lowering.folded_into(id, 0);
  const uint32_t size = layer.shape.head_size;
  for (const Cache::Shard& shard : layer.shards) {
    lowering.add(
        {.kernel = Kernel{"kv_write"},
         .reads = {lowering.tables, lowering.input(id, 0), lowering.input(id, 1)},
         .result = {shard.memory.whole()},
         .parameters = after_rotation(lowering, rope,
                                      {layer.shape.heads * size, size, shard.first_head, shard.heads,
                                       layer.head_quads(), lowering.rows_code(id), lowering.layout.pages}),
         .grid = {groups_for(uint64_t{lowering.rows(id)} * shard.heads * layer.octets() * 4, kNarrowThreads), 1, 1},
         .ops = {id, rope}});
  }
}

void lower_attention(Lowering& lowering, sfp_id id) {
  const sfp_op& op = lowering.op(id);
  const Bucket& bucket = lowering.bucket;
  const Cache::Layer& layer = lowering.program.cache->layer(op.layer);
  const uint32_t size = layer.shape.head_size;
  const uint32_t heads = op.columns / size;
  const uint32_t sharing = heads / layer.shape.heads;
  const uint32_t rows = lowering.rows(id);
  const uint32_t spans = op.over_frames != 0 ? 1 : bucket.spans;
  const uint32_t depth = op.over_frames != 0 ? groups_for(bucket.frames, SFP_PAGE_TOKENS) : bucket.depth;

  const auto [kernel, queries] = attention_kernel(lowering.context, {.octets = layer.octets(),
                                                                     .span_queries = groups_for(rows, spans) * sharing,
                                                                     .has_few_rows = rows <= kFewRows,
                                                                     .over_frames = op.over_frames != 0});
  const uint64_t slowness = (kernel.features & SFP_FEATURE_COOPERATIVE_MATRIX) != 0 ? 1 : kFloatSlowness;
  const uint32_t tiles = groups_for(uint64_t{rows} * sharing, queries) + spans - 1;

  const uint32_t pages = op.window == 0 ? depth : std::min(depth, groups_for(op.window, SFP_PAGE_TOKENS) + 1);
  const uint64_t split_bytes = uint64_t{rows} * heads * (size + 2) * sizeof(float);
  const uint32_t splits = splits_for(tiles * layer.shape.heads, std::max(lowering.program.max_rows, 64U) / rows, pages,
                                     split_bytes, lowering.context.limits());
  const Operand result = lowering.place(id);
  const Operand shares = splits == 1 ? result : lowering.plan.add_value(splits * split_bytes);

  const sfp_id rope = lowering.folded_into(id, 0);
  const float unscaled_cap = op.cap != 0 ? op.cap / op.scale : 0;
  for (const Cache::Shard& shard : layer.shards) {
    const uint64_t elements = uint64_t{2} * tiles * shard.heads * size * pages * SFP_PAGE_TOKENS;
    const Work work = rows > kFewRows ? Work{.multiplies = slowness * queries * elements} : Work{.bytes = 2 * elements};
    lowering.add({.kernel = kernel,
                  .reads = {lowering.tables, lowering.input(id, 0), {shard.memory.whole()}},
                  .result = shares,
                  .parameters = after_rotation(
                      lowering, rope,
                      {heads, size, sharing, shard.first_head, layer.head_quads(), lowering.layout.pages, op.window,
                       bits_of(op.scale), splits, lowering.rows_code(id), bits_of(unscaled_cap)}),
                  .grid = {tiles, shard.heads, splits},
                  .ops = {id, rope},
                  .work = work});
  }
  if (splits == 1) return;
  lowering.add({.kernel = Kernel{"merge"},
                .reads = {shares},
                .result = result,
                .parameters = {heads, size, splits, lowering.rows_code(id)},
                .grid = {rows * heads, 1, 1},
                .ops = {id}});
}

}  // namespace surefoot::gpu
