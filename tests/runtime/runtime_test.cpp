// The choice of device, and the paged KV cache.

#include <gtest/gtest.h>

#include <ctime>
#include <thread>

#include "api/tiny_model.h"
#include "runtime/sequence.h"
#include "selection/placement.h"
#include "support/support.h"

namespace surefoot::test {
namespace {

using Strings = std::vector<std::string>;

class DeviceChoice : public testing::Test {
 protected:
  // The chosen device, after any events but the rejection of tiers that this processor lacks.
  Strings choose(const std::string& order, bool strict = false) {
    Strings seen;
    const Events events{
        [](void* list, const sf_event* event) {
          if (std::string_view(event->code) == "missing_instructions") return;
          static_cast<Strings*>(list)->push_back(formatted("{} {} {}", event->kind, event->code, event->device));
        },
        &seen};
    choose_device({order, strict, 1, modules}, graph, events);
    return seen;
  }

  static std::string best_tier() {
    if (processor_has("dotprod")) return processor_has("i8mm") ? "cpu:i8mm" : "cpu:dotprod";
    if (processor_has("avx512vnni")) return "cpu:avx512";
    if (processor_has("avxvnni")) return "cpu:avxvnni";
    return processor_has("avx2") ? "cpu:avx2" : "cpu:baseline";
  }

  std::filesystem::path modules = module_folder();
  Graph graph;
};

TEST_F(DeviceChoice, TakesTheBestTierThatTheProcessorHas) {
  EXPECT_EQ(choose("auto", true), Strings{"chosen fastest " + best_tier()});
}

TEST_F(DeviceChoice, FollowsTheUsersOrderAndSaysWhatItPassedOver) {
  EXPECT_EQ(choose(" D3D12:1, cpu:baseline ,reference"),
            (Strings{"rejected no_backend d3d12:1", "fallback preferred_device_unusable cpu:baseline",
                     "chosen requested cpu:baseline"}));
}

TEST_F(DeviceChoice, TheCpuIsTheLastResortUnlessStrict) {
  EXPECT_EQ(choose("d3d12").back(), "chosen fastest " + best_tier());
  EXPECT_EQ(error_of(SF_ERROR_DEVICE, [&] { choose("d3d12", true); }),
            "no requested device can be used: d3d12: this build has no d3d12 back end");
}

TEST_F(DeviceChoice, RefusesANameThatIsNoDevice) {
  for (const char* order : {"gpu", "cpu:sse9", "vulkan:x", "cuda:", "reference:0"}) {
    EXPECT_NE(error_of(SF_ERROR_ARGUMENT, [&] { choose(order); }).find(order), std::string::npos);
  }
}

TEST_F(DeviceChoice, ADamagedModuleIsAFallbackThatIsReported) {
  if (best_tier() == "cpu:baseline") GTEST_SKIP() << "this processor has no tier to fall back from";
  const ScratchFolder folder;
  modules = folder.path();
  std::filesystem::copy(module_folder() / module_file_name("cpu-baseline"), modules);
  const std::string damaged = processor_has("dotprod") ? "dotprod" : "avx2";
  folder.write(module_file_name("cpu-" + damaged).string(), "not a library");
  const Strings seen = choose("cpu");
  EXPECT_EQ(Strings(seen.end() - 3, seen.end()),
            (Strings{"rejected module_failed cpu:" + damaged, "fallback preferred_device_unusable cpu:baseline",
                     "chosen fastest cpu:baseline"}));
  error_of(SF_ERROR_DEVICE, [&] { choose("cpu", true); });
}

TEST_F(DeviceChoice, PassesOverADeviceThatLacksAnOp) {
  const ValueId x = graph.input("x", 8);
  graph.kv_write("write", x, x, graph.add_cache_layer(1, 8, Format::kF32));
  const Strings seen = choose("cpu:baseline,reference", true);
  EXPECT_EQ(seen.front(), "rejected unsupported_op cpu:baseline");
  EXPECT_EQ(seen.back(), "chosen requested reference");
}

class Runtime : public testing::Test {
 protected:
  static std::vector<float> last_logits(Sequence& sequence, const std::vector<Token>& tokens) {
    std::vector<float> logits(kTinyTokens);
    sequence.evaluate(tokens, logits, {});
    return logits;
  }

  ScratchFolder folder;
  std::shared_ptr<const Network> network =
      std::make_shared<Network>(build_network(open_checkpoint(folder.write("model.gguf", random_model().bytes())), {}));
  std::shared_ptr<Executor> executor =
      std::make_shared<Executor>(place(network, {{"cpu", true, 3, module_folder()}}, {}));
};

TEST_F(Runtime, PagesAreTakenWithUseAndGivenBack) {
  EXPECT_EQ(executor->pages_in_use(), 0);
  {
    Sequence sequence(executor);
    last_logits(sequence, std::vector<Token>(129, kA));
    EXPECT_EQ(executor->pages_in_use(), 3);
    sequence.truncate(64);
    EXPECT_EQ(executor->pages_in_use(), 1);
    EXPECT_EQ(executor->pages_in_memory(), 3);
    executor->return_unused_pages();
    EXPECT_EQ(executor->pages_in_memory(), 1);
    last_logits(sequence, std::vector<Token>(65, kA));
    EXPECT_EQ(executor->pages_in_memory(), 2);
  }
  EXPECT_EQ(executor->pages_in_use(), 0);
}

TEST_F(Runtime, AForkSharesPagesUntilItWritesToOne) {
  std::vector<Token> tokens(100);
  for (size_t i = 0; i < tokens.size(); ++i) tokens[i] = static_cast<Token>(i);
  Sequence original(executor);
  const std::vector<float> expected = last_logits(original, tokens);

  Sequence fork(original);
  EXPECT_EQ(executor->pages_in_use(), 2);
  std::vector<Token> other = tokens;
  other[90] = kA;
  const std::vector<float> forked = last_logits(fork, other);
  EXPECT_EQ(executor->pages_in_use(), 3);
  EXPECT_NE(forked, expected);

  Sequence fresh(executor);
  const std::vector<float> again = last_logits(original, tokens);
  const std::vector<float> unforked = last_logits(fresh, other);
  for (size_t i = 0; i < expected.size(); ++i) {
    ASSERT_NEAR(again[i], expected[i], 0x1p-8);  // The cache holds halves.
    ASSERT_NEAR(forked[i], unforked[i], 0x1p-8);
  }
}

TEST_F(Runtime, AnAbandonedStepLeavesTheCacheBeforeItSound) {
  for (const char* name : {"cpu", "reference"}) {
    const Choice choice = choose_device({name, true, 3, module_folder()}, network->graph, {});
    Device& device = *choice.device;
    std::vector<sfp_id> weights;
    for (const sfp_weight& weight : network->graph.weights()) weights.push_back(device.load_weight(weight));
    const sfp_id cache = device.create_cache(network->graph.view());
    device.add_page(cache, 0);
    const sfp_id program = device.compile(network->graph.view(), {weights.data(), cache, 32, 1});

    const auto step = [&](Token token, uint32_t position, bool abandon) {
      device.run(program, {std::vector<Token>(32, token), {{0, 32, position, 0}}, {0}, {31}});
      if (abandon) device.abandon();
      while (!device.wait(std::chrono::seconds(1))) {
      }
      std::vector<float> logits(abandon ? 0 : kTinyTokens);
      device.read(program, network->logits, logits);
      return logits;
    };
    step(kA, 0, false);
    const std::vector<float> expected = step(kB, 32, false);
    step(kAb, 32, true);
    EXPECT_EQ(step(kB, 32, false), expected) << name;
  }
}

TEST_F(Runtime, AModelLargerThanMemoryIsRefusedBeforeAnyWeightIsRead) {
  Tensor huge;  // 16 TiB, in a file that is not there.
  huge.file = folder.path() / "absent";
  huge.shape = {1 << 22, 1 << 20};
  huge.format = Format::kF32;
  Network large;
  large.logits = large.graph.embed("token_embd", large.graph.add_weight(huge, huge.format));
  large.layer_starts = {{1}};
  EXPECT_NE(
      error_of(SF_ERROR_OUT_OF_MEMORY,
               [&] { place(std::make_shared<Network>(std::move(large)), {{"cpu", true, 3, module_folder()}}, {}); })
          .find("is available"),
      std::string::npos);
}

TEST_F(Runtime, IdleThreadsSleep) {
  Sequence sequence(executor);
  last_logits(sequence, {kA});
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
}

}  // namespace
}  // namespace surefoot::test
