// What the GPU engine asks of a driver. The conformance suite checks what the kernels compute.

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "gpu/drivers/d3d12/shader_store.h"
#include "gpu/kernel_store.h"
#include "gpu/ops/lowering.h"
#include "gpu/pace.h"
#include "gpu/paper_driver.h"
#include "gpu/paper_model.h"

namespace surefoot::test {
namespace {

using namespace std::chrono_literals;
using Command = PaperGpu::Command;

class Engine : public testing::Test {
 protected:
  Engine() { paper = {}; }

  [[nodiscard]] std::vector<Command> dispatches() const {
    std::vector<Command> found;
    for (const std::vector<Command>& submission : paper.submissions) {
      std::ranges::copy_if(submission, std::back_inserter(found),
                           [](auto& each) { return each.kind == Command::kDispatch; });
    }
    return found;
  }

  PaperGpu& paper = paper_gpu();
};

uint64_t matrix_bytes(const Graph& graph) {
  uint64_t bytes = 0;
  for (const sfp_weight& weight : graph.weights()) bytes += weight.is_vector != 0 ? 0 : bytes_of(weight);
  return bytes;
}

TEST_F(Engine, ADecodedTokenIsOneReplayedSubmissionThatReadsEachWeightOnce) {
  for (const auto& [values_format, each_layer] : {std::pair{Format::kQ4_K, 7U}, {Format::kQ6_K, 8U}}) {
    PaperModel model({.vocabulary = 1024, .values_format = values_format});
    model.step(1000, 1);
    const sfp_counters before = model.device->counters();
    paper.submissions.clear();
    model.step(1001, 1);
    const sfp_counters after = model.device->counters();

    EXPECT_EQ(paper.submissions.size(), 1);
    EXPECT_EQ(dispatches().size(), (3 * each_layer) + 2) << "the embedding and the output are the other two";
    EXPECT_EQ(after.dispatches - before.dispatches, dispatches().size());
    EXPECT_EQ(after.allocations, before.allocations);
    EXPECT_EQ(after.recordings, before.recordings);
    EXPECT_EQ(after.weight_bytes_read - before.weight_bytes_read, matrix_bytes(model.graph));
  }
}

TEST_F(Engine, ALongReplyRecordsAndAllocatesSeldom) {
  PaperModel model({});
  for (uint32_t position = 0; position < 4096; ++position) model.step(position, 1);
  EXPECT_LE(model.device->counters().recordings, 20);
}

TEST_F(Engine, NoTwoCommandsBetweenBarriersConflict) {
  const auto overlap = [](gpu::Range a, gpu::Range b) {
    return a.buffer == b.buffer && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
  };
  PaperModel model({.values_format = Format::kQ6_K});
  paper.submissions.clear();
  for (const uint32_t rows : {200, 7, 3, 1}) model.step(300, rows);

  size_t side_by_side = 0;
  for (const std::vector<Command>& submission : paper.submissions) {
    std::vector<Command> running;
    for (const Command& command : submission) {
      if (command.kind == Command::kBarrier) {
        running.clear();
        continue;
      }
      for (const gpu::Range read : command.reads) ASSERT_FALSE(overlap(read, command.result)) << command.kernel.name;
      for (const Command& earlier : running) {
        ASSERT_FALSE(overlap(earlier.result, command.result));
        for (const gpu::Range read : command.reads) ASSERT_FALSE(overlap(read, earlier.result));
        for (const gpu::Range read : earlier.reads) ASSERT_FALSE(overlap(read, command.result));
        if (earlier.kind == Command::kDispatch) ++side_by_side;
      }
      running.push_back(command);
    }
  }
  EXPECT_GT(side_by_side, 0) << "independent dispatches should need no barrier";
}

TEST_F(Engine, ActivationsTakeNoMoreMemoryForMoreLayers) {
  const auto beside_weights = [&](uint32_t layers) {
    const PaperModel model({.layers = layers});
    return paper.device_bytes - model.graph.weight_bytes();
  };
  EXPECT_EQ(beside_weights(12), beside_weights(3));
}

TEST_F(Engine, ItKeepsToSmallLimits) {
  paper.limits.binding_bytes = 1 << 20;
  paper.limits.groups_along_x = 50;
  PaperModel model({.vocabulary = 4000, .format = Format::kF32});
  model.step(3000, 256);
  model.step(3256, 1);
  for (const Command& dispatch : dispatches()) {
    EXPECT_LE(dispatch.grid[0], 50);
    for (const gpu::Range range : dispatch.reads) {
      ASSERT_LE(range.bytes, 1 << 20);
      ASSERT_EQ(range.offset % gpu::kBindingAlignment, 0);
    }
    ASSERT_LE(dispatch.result.bytes, 1 << 20);
  }
  EXPECT_TRUE(std::ranges::any_of(dispatches(), [](const Command& each) { return each.first_group > 0; }));
}

TEST_F(Engine, ActivationsTooLargeToBindAreRefusedByName) {
  paper.limits.binding_bytes = 1 << 20;
  EXPECT_EQ(error_of(SF_ERROR_UNSUPPORTED, [] { PaperModel({.vocabulary = 8192}); }),
            "it cannot run output on 64 rows: that takes 2.0 MiB at once, and the GPU can bind 1.0 MiB");
}

TEST_F(Engine, UnifiedMemoryIsWrittenInPlace) {
  paper.info.features = SFP_FEATURE_UNIFIED_MEMORY;
  const PaperModel model({.format = Format::kF32});
  EXPECT_TRUE(paper.submissions.empty());
  EXPECT_LT(paper.upload_bytes, 256 << 10) << "only a step's tables";
}

TEST_F(Engine, ALongPrefillIsCutAndCanBeAbandonedBetweenSubmissions) {
  paper.info.kind = SFP_DEVICE_SOFTWARE;  // Which starts at the slowest pace.
  PaperModel model({.layers = 8});
  model.step(0, 1);
  paper.submissions.clear();
  model.start(0, 256);
  model.device->abandon();
  EXPECT_TRUE(model.device->wait(1s));
  EXPECT_EQ(paper.submissions.size(), 1);
  const size_t in_first = dispatches().size();
  model.step(0, 256);
  EXPECT_GT(dispatches().size(), 4 * in_first);
}

TEST(Pace, FollowsTheDeviceButNotItsJitter) {
  gpu::Pace pace({.kind = SFP_DEVICE_DISCRETE});
  const auto run_at = [&](double multiplies_a_second) {
    const auto seconds = [&] { return static_cast<double>(pace.most().multiplies) / multiplies_a_second; };
    pace.observe({.multiplies = pace.most().multiplies}, std::chrono::duration<double>(seconds()));
    return seconds();
  };
  for (const double speed : {5e9, 2e13, 4e10}) EXPECT_NEAR(run_at(speed), 0.075, 0.025) << speed;
  const gpu::Work settled = pace.most();
  for (const double speed : {3e10, 6e10, 2e10}) run_at(speed);
  pace.observe({.multiplies = 1000}, 1s);
  EXPECT_EQ(pace.most(), settled);
  pace.observe({.multiplies = settled.multiplies / 8}, 1s);
  EXPECT_LT(pace.most().multiplies, settled.multiplies / 8) << "a small submission that was slow counts too";
}

TEST(Pace, NoSubmissionComesNearTheWatchdogOnASlowGpuNotEvenTheFirst) {
  struct Slow {
    sfp_device_info info;
    double bytes_a_second;
    double float_multiplies_a_second;
  };
  for (const Slow& slow : {Slow{{.kind = SFP_DEVICE_INTEGRATED, .total_bytes = 8ULL << 30}, 1e9, 1e9},
                           Slow{{.kind = SFP_DEVICE_DISCRETE, .total_bytes = 2ULL << 30}, 4e9, 4e9}}) {
    gpu::Pace pace(slow.info);
    for (int round = 0; round < 3; ++round) {
      const gpu::Work most = pace.most();
      const gpu::Pace::Seconds token(static_cast<double>(most.bytes) / slow.bytes_a_second);
      const gpu::Pace::Seconds prefill(static_cast<double>(most.multiplies) / gpu::kFloatSlowness /
                                       slow.float_multiplies_a_second);
      EXPECT_LT(std::max(token, prefill).count(), 0.75) << slow.info.kind;
      pace.observe({.bytes = most.bytes}, token);
      pace.observe({.multiplies = most.multiplies}, prefill);
    }
  }
}

TEST(Pace, AModestIntegratedGpuSoonTakesASmallModelsTokenWhole) {
  gpu::Pace pace({.kind = SFP_DEVICE_INTEGRATED});
  pace.observe({.bytes = pace.most().bytes}, 100ms);
  EXPECT_GT(pace.most().bytes, 800'000'000U);
}

TEST(Pace, ATokenIsCutOnlyWhereItWouldComeNearTheWatchdog) {
  gpu::Pace pace({.kind = SFP_DEVICE_INTEGRATED});
  const gpu::Work token{.bytes = 3'800'000'000};
  pace.observe({.bytes = pace.most().bytes}, 20ms);
  pace.observe(token, 500ms);
  EXPECT_GT(pace.most().bytes, token.bytes);
  pace.observe(token, 1500ms);
  EXPECT_LT(pace.most().bytes, token.bytes / 4);
}

TEST_F(Engine, TheCacheGrowsWithoutASecondCopyAndGivesItsMemoryBack) {
  PaperModel model({.layers = 16});
  const uint64_t empty = paper.device_bytes;
  constexpr uint32_t kPages = 100;
  for (uint32_t page = 0; page < kPages; ++page) model.device->add_page(model.cache, page);
  const uint64_t in_use = model.graph.cache_bytes_per_token() * SFP_PAGE_TOKENS * kPages;
  EXPECT_LE(paper.device_bytes - empty, in_use * 5 / 4);
  EXPECT_LE(paper.peak_device_bytes - paper.device_bytes, in_use / 16) << "one layer";
  for (uint32_t page = 0; page < kPages; ++page) model.device->remove_page(model.cache, page);
  EXPECT_EQ(paper.device_bytes, empty);
}

TEST_F(Engine, TheCacheFillsNearlyAllOfTheMemoryAndSurvivesRunningOut) {
  PaperModel model({.layers = 16});
  paper.memory = paper.device_bytes + (model.graph.cache_bytes_per_token() * SFP_PAGE_TOKENS * 55);
  uint32_t pages = 0;
  error_of(SF_ERROR_OUT_OF_MEMORY, [&] {
    for (;; ++pages) model.device->add_page(model.cache, pages);
  });
  EXPECT_GE(pages, 50);
  model.step(100, 1);
}

TEST_F(Engine, TheUsersLimitOnMemoryHolds) {
  EXPECT_NE(error_of(SF_ERROR_OUT_OF_MEMORY, [] { PaperModel({}, {.memory_limit = 1 << 20}); }).find("allowed 1.0 MiB"),
            std::string::npos);
  EXPECT_LE(paper.peak_device_bytes, 1 << 20);
  EXPECT_EQ(paper.device_bytes, 0);
}

TEST(KernelStore, GivesBackOnlyWhatIsWholeAndForTheSameDriver) {
  const ScratchFolder scratch;
  const std::string folder = (scratch.path() / "new/folder").string();
  const auto load = [&](const char* key) { return gpu::KernelStore(folder.c_str(), "kernels", key).load(); };
  EXPECT_EQ(load("1"), "");
  gpu::KernelStore(folder.c_str(), "kernels", "1").save("compiled");
  EXPECT_EQ(load("1"), "compiled");
  EXPECT_EQ(load("2"), "");
  std::ofstream(folder + "/kernels", std::ios::app) << '!';
  EXPECT_EQ(load("1"), "");
  std::filesystem::resize_file(folder + "/kernels", 3);
  EXPECT_EQ(load("1"), "");
  EXPECT_NO_THROW(gpu::KernelStore((folder + "/kernels").c_str(), "under a file", "1").save("compiled"));
}

TEST(ShaderStore, KeepsWhatEachProcessAddsAndForgetsADamagedFile) {
  const ScratchFolder scratch;
  const std::string folder = scratch.path().string();
  const auto open = [&](const char* settings) { return gpu::d3d12::ShaderStore(folder.c_str(), settings); };
  gpu::d3d12::ShaderStore first = open("O1");
  gpu::d3d12::ShaderStore second = open("O1");
  const std::string bytecode("DXBC\0\1", 6);
  first.add("one", bytecode);
  second.add("two", "other");
  EXPECT_EQ(open("O1").find("one"), bytecode);
  EXPECT_EQ(open("O1").find("two"), "other");
  EXPECT_EQ(open("O1").find("three"), "");
  EXPECT_EQ(open("O3").find("one"), "");

  const std::filesystem::path file = scratch.path() / "d3d12.shaders";
  std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
  EXPECT_EQ(open("O1").find("one") + open("O1").find("two"), "");

  gpu::d3d12::ShaderStore nowhere(nullptr, "O1");
  nowhere.add("one", bytecode);
  EXPECT_EQ(nowhere.find("one"), bytecode);
}

}  // namespace
}  // namespace surefoot::test
