// Planning, which needs no device, and the profile's bounds.

#include "runtime/plan.h"

#include <gtest/gtest.h>

#include <set>

#include "api/tiny_model.h"
#include "runtime/profile.h"
#include "support/support.h"

namespace surefoot::test {
namespace {

class Planning : public testing::Test {
 protected:
  // Two norms, four attention matrices and three feed-forward ones; and an embedding or an output matrix.
  static constexpr uint64_t kLayerBytes = 4 * (2 * 32 + 32 * (32 + 16 + 16 + 32) + 3 * 32 * 32);
  static constexpr uint64_t kTableBytes = 4 * 32 * kTinyTokens;
  static constexpr uint64_t kNormBytes = 4 * 32;
  static constexpr uint64_t kLayerCacheBytes = 2 * 2 * 16;  // For each token: 16 keys and 16 values, in halves.

  Planning() {
    offer.objections = [this](const Graph& graph) {
      std::vector<std::string> reasons;
      for (const sfp_op& op : graph.ops()) reasons.emplace_back(lacking.contains(op.kind) ? "no kernel" : "");
      return reasons;
    };
  }

  Network model(bool tied) const {
    return build_network(open_checkpoint(folder.write("model.gguf", random_model(4, tied).bytes())), {});
  }

  // A letter for each segment.
  static std::string sides(const Plan& plan) {
    std::string letters;
    for (const Segment& segment : plan.segments) letters += segment.side == Side::kGpu ? 'G' : 'C';
    return letters;
  }

  ScratchFolder folder;
  Network network = model(false);
  GpuOffer offer;
  std::set<sfp_op_kind> lacking;
};

TEST_F(Planning, WithRoomTheWholeGraphIsOneSegment) {
  const Plan plan = plan_for_gpu(network, offer);
  EXPECT_EQ(sides(plan), "G");
  EXPECT_EQ(plan.segments[0].graph.ops().size(), network.graph.ops().size());
  EXPECT_EQ(plan.gpu.weight_bytes, (4 * kLayerBytes) + (2 * kTableBytes) + kNormBytes);
  EXPECT_EQ(plan.gpu.cache_bytes(65), 4 * kLayerCacheBytes * 128);
  EXPECT_GE(plan.gpu.working_bytes, 2 * max_outputs_for(kMaxRows) * kTinyTokens * sizeof(float));
  EXPECT_FALSE(plan.short_of_memory);
}

TEST_F(Planning, EachSideHoldsOnlyItsOwnLayers) {
  offer.layers = 3;
  const Plan plan = plan_for_gpu(network, offer);
  EXPECT_EQ(sides(plan), "CGC");
  EXPECT_EQ(plan.gpu.weight_bytes, 3 * kLayerBytes);
  EXPECT_EQ(plan.cpu.weight_bytes, kLayerBytes + (2 * kTableBytes) + kNormBytes);
  EXPECT_EQ(plan.gpu.cache_bytes_per_token, 3 * kLayerCacheBytes);
  EXPECT_EQ(plan.cpu.cache_bytes_per_token, kLayerCacheBytes);
  EXPECT_FALSE(plan.short_of_memory);
}

TEST_F(Planning, AByteLessGivesUpTheEmbeddingThenTheOutputThenALayerAtATime) {
  offer.context = 4096;
  std::vector<std::string> seen;
  for (Plan plan = plan_for_gpu(network, offer); plan.uses(Side::kGpu); plan = plan_for_gpu(network, offer)) {
    seen.push_back(formatted("{} {}", sides(plan), plan.gpu_layers));
    EXPECT_EQ(plan.short_of_memory, seen.size() > 1);
    offer.bytes = plan.gpu.bytes(offer.context);
    EXPECT_EQ(plan_for_gpu(network, offer).gpu.bytes(offer.context), offer.bytes);
    --offer.bytes;
  }
  // Here the embedding is smaller than the rows that would cross in its place, so giving it up saves nothing.
  EXPECT_EQ(seen, (std::vector<std::string>{"G 4", "CGC 4", "CGC 3", "CGC 2", "CGC 1"}));
}

TEST_F(Planning, ALargeEmbeddingIsTheFirstToGo) {
  Tensor table;
  table.shape = {1 << 16, 32};
  Network large;
  const ValueId x = large.graph.embed("token_embd", large.graph.add_weight(table, table.format));
  table.shape = {32, 32};
  const WeightId matrix = large.graph.add_weight(table, table.format);
  const ValueId layer = large.graph.linear("blk.0.linear", x, matrix);
  large.logits = large.graph.linear("output", layer, matrix);
  large.layer_starts = {layer, large.logits};
  offer.bytes = 1 << 20;
  EXPECT_EQ(sides(plan_for_gpu(large, offer)), "CG");
}

TEST_F(Planning, ALongerContextLeavesRoomForFewerLayers) {
  offer.bytes = plan_for_gpu(network, offer).gpu.bytes(4096);
  offer.context = 2 * 4096;
  EXPECT_EQ(plan_for_gpu(network, offer).gpu_layers, 1);
}

TEST_F(Planning, ATiedEmbeddingIsCountedOnceOnItsDevice) {
  const Network tied = model(true);
  EXPECT_EQ(plan_for_gpu(tied, offer).gpu.weight_bytes, (4 * kLayerBytes) + kTableBytes + kNormBytes);
  offer.layers = 3;
  EXPECT_EQ(plan_for_gpu(tied, offer).cpu.weight_bytes, kLayerBytes + kTableBytes + kNormBytes);
}

TEST_F(Planning, AKvWriteFollowsItsAttentionToTheCpu) {
  lacking = {SFP_OP_ATTENTION};
  const Plan plan = plan_for_gpu(network, offer);
  EXPECT_EQ(sides(plan), "GCGCGCGCG");
  EXPECT_EQ(plan.gpu.cache_bytes_per_token, 0);
  ASSERT_EQ(plan.detours.size(), 1);
  EXPECT_EQ(plan.detours[0].count, 4);
  EXPECT_EQ(plan.detours[0].shape, "[tokens, 32] to [tokens, 32], F16 cache of 2 heads x 8");
}

TEST_F(Planning, AGatedLinearRunsInPartsOnlyIfTheGpuHasThemAll) {
  lacking = {SFP_OP_GATED_LINEAR};
  const Plan parts = plan_for_gpu(network, offer);
  EXPECT_EQ(sides(parts), "G");
  EXPECT_EQ(parts.gpu.weight_bytes, network.graph.weight_bytes());
  ASSERT_EQ(parts.detours.size(), 1);
  EXPECT_EQ(parts.detours[0].route, Route::kGpuInParts);
  lacking.insert(SFP_OP_GATE);
  EXPECT_EQ(plan_for_gpu(network, offer).detours.at(0).route, Route::kCpu);
}

TEST_F(Planning, TheProfileKeepsEveryTotalButOnlySoMuchOfTheTrace) {
  Profile profile;
  const Batch batch{.tokens = {1}, .spans = {{0, 1, 0, 0}}};
  std::vector<sfp_timing> timings(Profile::kMaxSlices + 5);
  for (size_t i = 0; i < timings.size(); ++i) {
    timings[i] = {"norm", {network.layer_starts[i % 4].index, SFP_NONE, SFP_NONE, SFP_NONE}, i, 3};
  }
  profile.add_kernels(batch, "gpu", network.graph, timings, Profile::Clock::now());
  ASSERT_EQ(profile.totals().size(), 1);
  EXPECT_EQ(profile.totals().at({Profile::kDecode, "gpu", "attn_norm", "norm"}).nanoseconds, 3 * timings.size());
  EXPECT_EQ(profile.label(profile.slices()[2]).ops, "blk.2.attn_norm");
  EXPECT_EQ(profile.slices().size(), Profile::kMaxSlices);
  EXPECT_EQ(profile.dropped_slices(), 5);
}

}  // namespace
}  // namespace surefoot::test
