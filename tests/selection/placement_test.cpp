// Finding GPUs and running on them.

#include <cstdlib>

#include "selection/mock_machine.h"

namespace surefoot::test {
namespace {

class Placement : public MockMachine {};

TEST_F(Placement, AModelThatFitsRunsEveryOpOnTheGpuInOneSubmissionAStep) {
  request.device.strict = true;
  const std::shared_ptr<Executor> executor = load();
  EXPECT_EQ(events, Lines{});
  EXPECT_TRUE(said("requested", "Mock") && said("requested", "mock 1.0") && said("gpu_share", "the whole model"));
  EXPECT_EQ(executor->device_id(), "vulkan:0");
  EXPECT_EQ(run(executor), run(load_unsplit()));
  EXPECT_EQ(gpu->submissions, 2);
  EXPECT_EQ(gpu->ops_run, 2 * network->graph.ops().size());
}

TEST_F(Placement, EverySplitGivesTheSameLogitsAndNamesTheDevicesThatWorked) {
  request.device.strict = true;
  for (const bool tied : {false, true}) {
    network = model(tied);
    const std::vector<float> expected = run(load_unsplit());
    for (uint32_t layers = 0; layers <= 5; ++layers) {
      request.gpu_layers = layers;
      gpu->ops_run = 0;
      const std::shared_ptr<Executor> executor = load();
      EXPECT_EQ(events, layers == 0 ? Lines{"note no_gpu_layers"} : Lines{});
      EXPECT_EQ(run(executor), expected) << layers;
      EXPECT_EQ(executor->device_id(), layers == 0 ? "reference" : layers < 4 ? "vulkan:0+reference" : "vulkan:0");
      EXPECT_EQ(executor->gpu_layers(), std::min(layers, 4U));
      EXPECT_EQ(gpu->cache_layers, executor->gpu_layers());
      EXPECT_EQ(gpu->ops_run, 2 * (layers < 4 ? 12 * layers : network->graph.ops().size()));
      EXPECT_EQ(gpu->weights, layers < 4 ? 9 * layers : network->graph.weights().size());
    }
  }
}

TEST_F(Placement, AnyLackingOpRunsElsewhereWithOneEventForAllLayers) {
  const std::vector<float> expected = run(load_unsplit());
  for (const sfp_op_kind kind :
       {SFP_OP_EMBED, SFP_OP_RMS_NORM, SFP_OP_LINEAR, SFP_OP_ROPE, SFP_OP_KV_WRITE, SFP_OP_SELECT, SFP_OP_ATTENTION}) {
    gpu->lacking = {kind};
    EXPECT_NE(strict_error().find("the mock lacks it"), std::string::npos);
    const std::shared_ptr<Executor> executor = load();
    EXPECT_EQ(executor->device_id(), "vulkan:0+reference");
    EXPECT_EQ(run(executor), expected) << kind;
  }
  EXPECT_EQ(events, Lines{"fallback op_on_cpu"});
  EXPECT_EQ(reasons["op_on_cpu"],
            "it cannot run blk.0.attention ([tokens, 32] to [tokens, 32], F16 cache of 2 heads x 8) and its like in 3 "
            "more layers: the mock lacks it; the CPU runs that");
}

TEST_F(Placement, ADecomposedOpStaysOnTheGpuEvenUnderStrict) {
  gpu->lacking = {SFP_OP_GATED_LINEAR};
  request.device.strict = true;
  const std::shared_ptr<Executor> executor = load();
  EXPECT_EQ(events, Lines{"note op_decomposed"});
  EXPECT_EQ(executor->device_id(), "vulkan:0");
  const std::vector<float> actual = run(executor);
  const std::vector<float> expected = run(load_unsplit());
  for (size_t i = 0; i < actual.size(); ++i) ASSERT_NEAR(actual[i], expected[i], 0x1p-8);  // The cache holds halves.
}

TEST_F(Placement, AStepWithNoOutputsCrossesASplitAndSoDoesOneToARealTier) {
  const std::vector<float> expected = run(load_unsplit(), kMaxRows + 9);
  gpu->lacking = {SFP_OP_SELECT};
  EXPECT_EQ(run(load(), kMaxRows + 9), expected);
  request.device.order = "vulkan,cpu:baseline";
  gpu->lacking = {SFP_OP_RMS_NORM};
  const std::vector<float> actual = run(load(), kMaxRows + 9);
  for (size_t i = 0; i < actual.size(); ++i) ASSERT_NEAR(actual[i], expected[i], 0x1p-8);
}

TEST_F(Placement, TooLittleMemoryGivesASplitThenTheCpuOrUnderStrictAnError) {
  gpu->devices[0].free_bytes = 1500 << 10;
  const uint32_t layers = load()->gpu_layers();
  EXPECT_TRUE(layers > 0 && layers < 4) << layers;
  EXPECT_EQ(events, Lines{"fallback split"});
  EXPECT_NE(strict_error().find(formatted("no more than {} GPU layers", layers)), std::string::npos);

  gpu->devices[0].free_bytes = 1 << 10;
  EXPECT_EQ(load()->device_id(), "reference");
  EXPECT_EQ(events, (Lines{"rejected out_of_memory", "fallback preferred_device_unusable"}));
  EXPECT_NE(strict_error().find("not one layer fits"), std::string::npos);
}

TEST_F(Placement, TheOptionsOverrideTheStatedMemory) {
  gpu->devices[0].free_bytes = 1 << 10;
  request.gpu_layers = 3;
  EXPECT_EQ(load()->gpu_layers(), 3);
  request.gpu_layers.reset();
  request.device.gpu_memory = 1 << 30;
  EXPECT_EQ(load()->device_id(), "vulkan:0");
  EXPECT_EQ(gpu->options.memory_limit, 1 << 30);
  request.device.gpu_memory = 1 << 20;
  EXPECT_EQ(load()->device_id(), "vulkan:0+reference");
  request.context = 64;
  EXPECT_EQ(load()->device_id(), "vulkan:0");
}

TEST_F(Placement, AGpuThatOverstatesItsMemoryIsTriedAgainWithLess) {
  gpu->true_bytes = 1100 << 10;  // The weights fit, but not the cache as well.
  std::vector<uint64_t> progress;
  const auto watch = [](void* list, uint64_t done, uint64_t) {
    static_cast<decltype(progress)*>(list)->push_back(done);
  };
  const std::shared_ptr<Executor> executor = load({nullptr, watch, &progress});
  EXPECT_EQ(events, (Lines{"note out_of_memory", "fallback split"}));
  EXPECT_EQ(run(executor), run(load_unsplit()));
  EXPECT_TRUE(std::ranges::is_sorted(progress));
  EXPECT_EQ(progress.back(), network->graph.weight_bytes());
  EXPECT_EQ(gpu->open_devices, 1);
}

TEST_F(Placement, WhicheverAllocationFailsTheLogitsAreRightAndNothingIsLeftOpen) {
  const std::vector<float> expected = run(load_unsplit());
  run(load());
  const uint64_t count = gpu->allocations;
  ASSERT_GT(count, network->graph.weights().size());
  for (gpu->failing_allocation = 1; gpu->failing_allocation <= count; ++gpu->failing_allocation) {
    gpu->allocations = 0;
    {
      const std::shared_ptr<Executor> executor = load();
      EXPECT_EQ(run(executor), expected) << gpu->failing_allocation;
      EXPECT_TRUE(heard("note out_of_memory") || heard("failover out_of_memory"));
    }
    EXPECT_EQ(gpu->open_devices, 0);
  }
}

TEST_F(Placement, UnderStrictALackOfMemoryIsAnErrorThatLeavesThePagesSound) {
  request.device.strict = true;
  const std::shared_ptr<Executor> executor = load();
  Sequence sequence(executor);
  logits_of(sequence, counting(5));
  Sequence fork(sequence);
  gpu->failing_allocation = gpu->allocations + 1;
  error_of(SF_ERROR_OUT_OF_MEMORY, [&] { logits_of(fork, counting(6)); });
  EXPECT_EQ(gpu->pages, 1);
  EXPECT_EQ(executor->pages_in_use(), 1);
  EXPECT_EQ(fork.reusable(counting(6), 1), 5);
  Sequence fresh(load_unsplit());
  EXPECT_EQ(logits_of(fork, counting(6)), logits_of(fresh, counting(6)));
}

TEST_F(Placement, ForksAndTruncationReachBothSidesOfASplit) {
  const auto story = [&](const std::shared_ptr<Executor>& executor) {
    std::vector<Token> other = counting(70);
    other[67] = kA;
    Sequence original(executor);
    logits_of(original, counting(70));
    Sequence fork(original);
    std::vector<std::vector<float>> logits = {logits_of(fork, other), logits_of(original, counting(71))};
    fork.truncate(0);
    original.truncate(10);
    executor->return_unused_pages();
    EXPECT_EQ(executor->pages_in_memory(), 1);
    logits.push_back(logits_of(original, counting(12)));
    return logits;
  };
  request.gpu_layers = 2;
  const std::shared_ptr<Executor> split = load();
  EXPECT_EQ(story(split), story(load_unsplit()));
  EXPECT_EQ(gpu->pages, 1);
}

TEST_F(Placement, AStepCancelledOnTheGpuLeavesTheSequenceSound) {
  request.gpu_layers = 2;
  Sequence sequence(load());
  logits_of(sequence, counting(4));
  const auto cancel = std::make_shared<std::atomic<bool>>(false);
  gpu->on_run = [&] { *cancel = true; };
  std::vector<float> logits(kTinyTokens);
  error_of(SF_CANCELLED, [&] { sequence.evaluate(counting(9), logits, {cancel}); });
  gpu->on_run = nullptr;
  EXPECT_EQ(sequence.tokens().size(), 4);
  Sequence fresh(load_unsplit());
  EXPECT_EQ(logits_of(sequence, counting(9)), logits_of(fresh, counting(9)));

  error_of(SF_CANCELLED, [&] { load({cancel}); });
  EXPECT_EQ(events, Lines{});  // It is no fault of the GPU's.
}

TEST_F(Placement, EachWayThatAGpuCannotBeUsedHasItsCode) {
  const auto rejection = [&] {
    Verdicts(request.device.cache).forget_all();
    strict_error();
    EXPECT_EQ(load()->device_id(), "reference");
    EXPECT_EQ(events.back(), "fallback preferred_device_unusable");
    return events.front();
  };
  gpu->compiles = false;
  EXPECT_EQ(rejection(), "rejected load_failed");
  gpu->starts = false;
  EXPECT_EQ(rejection(), "rejected start_failed");
  gpu->devices[0].objection[0] = '!';
  EXPECT_EQ(rejection(), "rejected unsuitable");
  request.device.order = "vulkan:1,reference";
  EXPECT_EQ(rejection(), "rejected no_device");
  gpu->devices.clear();
  EXPECT_EQ(rejection(), "rejected no_device");
  gpu->has_driver = false;
  EXPECT_EQ(rejection(), "rejected no_driver");
  std::filesystem::remove(folder.path() / module_file_name("vulkan"));
  EXPECT_EQ(rejection(), "rejected no_backend");
  EXPECT_EQ(gpu->open_devices, 0);
}

TEST_F(Placement, DiscreteComesBeforeIntegratedBeforeSoftwareUnlessOneIsNamed) {
  gpu->devices.resize(3, gpu->devices[0]);
  gpu->devices[0].kind = SFP_DEVICE_SOFTWARE;
  gpu->devices[1].kind = SFP_DEVICE_INTEGRATED;
  EXPECT_EQ(load()->device_id(), "vulkan:2");
  gpu->devices[2].free_bytes = 0;
  EXPECT_EQ(load()->device_id(), "vulkan:1");
  EXPECT_EQ(gpu->opened_index, 1);
  request.device.order = "vulkan:0";
  EXPECT_EQ(load()->device_id(), "vulkan:0");
}

TEST_F(Placement, NoDriverIsLoadedUnlessAGpuIsWanted) {
  for (const char* order : {"cpu", "reference,vulkan"}) {
    request.device.order = order;
    load();
  }
  request.device.order = "vulkan";
  request.gpu_layers = 0;
  load();
  EXPECT_EQ(gpu->listings, 0);
}

TEST_F(Placement, TheEnvironmentTurnsFeaturesOffAndNamesTheCacheFolder) {
  gpu->devices[0].features = SFP_FEATURE_SUBGROUPS | SFP_FEATURE_FP16;
  setenv("SUREFOOT_GPU_DISABLE", "FP16, integer_dot", 1);
  setenv("SUREFOOT_CACHE_DIR", "/somewhere", 1);
  EXPECT_EQ(DeviceRequest().cache, "/somewhere");
  load();
  EXPECT_EQ(gpu->options.features_off, SFP_FEATURE_FP16 | SFP_FEATURE_INTEGER_DOT);
  EXPECT_TRUE(reasons["requested"].ends_with("features: subgroups"));
  EXPECT_EQ(gpu->cache_folder, request.device.cache);
  setenv("SUREFOOT_GPU_DISABLE", "fp17", 1);
  EXPECT_NE(error_of(SF_ERROR_ARGUMENT, [&] { load(); }).find("fp17"), std::string::npos);
  unsetenv("SUREFOOT_GPU_DISABLE");
  unsetenv("SUREFOOT_CACHE_DIR");
}

TEST_F(Placement, APreviewLoadsNothing) {
  request.gpu_layers = 1;
  std::vector<Contestant> ranking;
  const auto discovery = std::make_shared<Discovery>(request.device, Discovery::Listing::kFresh);
  EXPECT_EQ(preview_placement(network, request, discovery, {}, ranking).device_id(), "vulkan:0+reference");
  EXPECT_EQ(gpu->allocations, 0);
}

}  // namespace
}  // namespace surefoot::test
