// GPUs that fail once the model is loaded.

#include <fstream>
#include <future>

#include "selection/mock_machine.h"

namespace surefoot::test {
namespace {

using namespace std::chrono_literals;

class Failover : public MockMachine {
 protected:
  // The logits of each of `count` tokens after a prompt of five.
  std::vector<std::vector<float>> reply(const std::shared_ptr<Executor>& executor, size_t count) {
    Sequence sequence(executor);
    std::vector<std::vector<float>> all(count);
    for (size_t i = 0; i < count; ++i) all[i] = logits_of(sequence, counting(5 + i));
    return all;
  }
};

TEST_F(Failover, ALossAtToken20Of50CostsNoTokenAndHasOneEvent) {
  const auto expected = reply(load_unsplit(), 50);
  for (const uint32_t layers : {4, 2}) {
    request.gpu_layers = layers;
    Verdicts(request.device.cache).forget_all();
    const std::shared_ptr<Executor> executor = load();
    gpu->lost_at = gpu->submissions + 20;
    EXPECT_EQ(reply(executor, 50), expected);
    EXPECT_EQ(events, Lines{"failover lost"});
    EXPECT_EQ(executor->device_id(), "reference");
    EXPECT_EQ(gpu->open_devices, 0);
  }
}

TEST_F(Failover, AnotherGpuTakesOverAndEverySequenceGoesOn) {
  gpu->devices.push_back(gpu->devices[0]);
  gpu->devices[1].name[0] = 'S';
  const std::shared_ptr<Executor> executor = load();
  Sequence idle(executor);
  Sequence busy(executor);
  logits_of(idle, counting(70));
  const Sequence fork(idle);
  gpu->lost_at = gpu->submissions + 1;
  Sequence fresh(load_unsplit());
  EXPECT_EQ(logits_of(busy, counting(3)), logits_of(fresh, counting(3)));
  EXPECT_EQ(executor->device_id(), "vulkan:1");
  EXPECT_EQ(logits_of(idle, counting(71)), logits_of(fresh, counting(71)));
  EXPECT_EQ(executor->pages_in_use(), 3);
}

TEST_F(Failover, ThreadsThatShareTheModelAllGetRightLogits) {
  const auto expected = reply(load_unsplit(), 12);
  const std::shared_ptr<Executor> executor = load();
  gpu->lost_at = gpu->submissions + 15;
  std::array<std::future<std::vector<std::vector<float>>>, 3> replies;
  for (auto& each : replies) each = std::async(std::launch::async, [&] { return reply(executor, 12); });
  for (auto& each : replies) EXPECT_EQ(each.get(), expected);
}

TEST_F(Failover, AWatchdogGetsSmallerSteps) {
  const std::vector<float> expected = run(load_unsplit(), 200);
  gpu->most_rows = 20;
  const std::shared_ptr<Executor> executor = load();
  EXPECT_EQ(run(executor, 200), expected);
  EXPECT_EQ(events, (Lines{"failover lost", "failover lost"}));
  events.clear();
  EXPECT_EQ(run(executor, 200), expected);
  EXPECT_EQ(events, Lines{});
  EXPECT_EQ(executor->device_id(), "vulkan:0");
}

TEST_F(Failover, LogitsThatAreNotFiniteCostTheFastVariantsAndThenTheDevice) {
  const std::vector<float> expected = run(load_unsplit());
  gpu->devices[0].features = SFP_FEATURE_FP16;
  const std::shared_ptr<Executor> executor = load();
  gpu->garbage = std::numeric_limits<float>::infinity();
  gpu->is_wrong = [&](const sfp_op&, uint32_t) { return gpu->options.features_off == 0; };
  EXPECT_EQ(run(executor), expected);
  EXPECT_EQ(executor->device_id(), "vulkan:0");
  gpu->is_wrong = [](const sfp_op&, uint32_t) { return true; };
  EXPECT_EQ(run(executor), expected);
  EXPECT_EQ(executor->device_id(), "reference");
  EXPECT_EQ(events, (Lines{"failover not_finite", "failover not_finite"}));
}

TEST_F(Failover, ACacheThatOutgrowsTheGpuMovesLayersToTheCpu) {
  request.context = 64;
  const std::vector<float> expected = run(load_unsplit(), 700);
  const std::shared_ptr<Executor> executor = load();
  gpu->failing_allocation = gpu->allocations + 10;
  EXPECT_EQ(run(executor, 700), expected);
  EXPECT_EQ(events, Lines{"failover out_of_memory"});
  EXPECT_TRUE(executor->device_id().starts_with("vulkan:0") && said("gpu_share", "in steps of up to 64 tokens"));
}

TEST_F(Failover, SpeedThatCollapsesLeadsToANewPlan) {
  const auto expected = reply(load_unsplit(), 14);
  const std::shared_ptr<Executor> executor = load();
  reply(executor, 3);
  gpu->step_times = {150ms};
  EXPECT_EQ(reply(executor, 14), expected);
  EXPECT_EQ(events, Lines{"failover slowed"});
}

TEST_F(Failover, UnderStrictItIsAnErrorAndTheNextCallStartsTheGpuAgain) {
  request.device.order = "vulkan";
  request.device.strict = true;
  const std::shared_ptr<Executor> executor = load();
  gpu->lost_at = gpu->submissions + 2;
  EXPECT_EQ(error_of(SF_ERROR_DEVICE, [&] { run(executor); }), "vulkan:0: the mock is lost");
  EXPECT_EQ(run(executor), run(load_unsplit()));
  EXPECT_EQ(executor->device_id(), "vulkan:0");
}

TEST_F(Failover, AModelFileThatHasChangedIsNotReadAgain) {
  const std::shared_ptr<Executor> executor = load();
  std::ofstream(folder.path() / "model.gguf", std::ios::app) << "more";
  gpu->lost_at = gpu->submissions + 1;
  EXPECT_NE(error_of(SF_ERROR_IO, [&] { run(executor); }).find("has changed or gone"), std::string::npos);
}

TEST_F(Failover, TheCapOnTheHostsMemoryHoldsAtLoadingAndAsTheCacheGrows) {
  request.device.order = "reference";
  request.device.memory = 1 << 20;
  EXPECT_NE(error_of(SF_ERROR_OUT_OF_MEMORY, [&] { load(); }).find("1.0 MiB is allowed"), std::string::npos);
  const Footprint footprint = plan_for_cpu(*network).cpu;
  request.device.memory = bytes_to_start(footprint) + footprint.cache_bytes(1);
  const std::shared_ptr<Executor> executor = load();
  run(executor, 127);
  EXPECT_NE(error_of(SF_ERROR_OUT_OF_MEMORY, [&] { run(executor, 128); }).find("only 128 tokens"), std::string::npos);
}

}  // namespace
}  // namespace surefoot::test
