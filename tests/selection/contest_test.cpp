// What "auto" chooses, and what is checked and remembered on the way.

#include <fstream>

#include "base/file.h"
#include "devices/crash_marker.h"
#include "selection/mock_machine.h"
#include "selection/report.h"

namespace surefoot::test {
namespace {

using namespace std::chrono_literals;

// Its CPU is a mock too, so that either side can be the slower.
class Choosing : public MockMachine {
 protected:
  Choosing() {
    std::filesystem::remove(folder.path() / module_file_name("cpu-baseline"));
    cpu = add_mock("cpu-baseline");
    cpu->devices = {{.name = "Mock CPU", .free_bytes = 1 << 30}};
    request.device.order = "auto";
    request.examines = true;
  }

  void forget() const { Verdicts(request.device.cache).forget_all(); }

  MockGpu* cpu;
};

TEST_F(Choosing, TheDeviceThatIsReportedIsTheOneThatWorks) {
  cpu->step_times = {60ms};
  const std::shared_ptr<Executor> executor = load();
  EXPECT_EQ(executor->device_id(), "vulkan:0");
  gpu->ops_run = cpu->ops_run = 0;
  run(executor);
  EXPECT_EQ(gpu->ops_run, 2 * network->graph.ops().size());
  EXPECT_EQ(cpu->ops_run, 0);
}

TEST_F(Choosing, TheFasterOfTwoGpusWinsInEitherOrder) {
  cpu->step_times = {200ms};
  const sfp_device_info card{.name = "Card", .kind = SFP_DEVICE_DISCRETE, .free_bytes = uint64_t{12} << 30};
  const sfp_device_info shared{.name = "Shared", .kind = SFP_DEVICE_INTEGRATED, .free_bytes = uint64_t{32} << 30};
  gpu->devices = {shared, card};
  gpu->step_times = {60ms, 0ms};
  EXPECT_EQ(load()->device_id(), "vulkan:1");
  forget();
  gpu->devices = {card, shared};
  gpu->step_times = {0ms, 60ms};
  EXPECT_EQ(load()->device_id(), "vulkan:0");
  forget();
  gpu->step_times = {60ms, 0ms};
  EXPECT_EQ(load()->device_id(), "vulkan:1") << "it is speed that counts, and not the kind";
}

TEST_F(Choosing, AnIntegratedGpuWinsOnlyWhereItIsFasterAndBothSpeedsAreShown) {
  gpu->devices[0].kind = SFP_DEVICE_INTEGRATED;
  cpu->step_times = {120ms};
  gpu->step_times = {200ms};
  EXPECT_EQ(load()->device_id(), "cpu:baseline");
  EXPECT_TRUE(said("slower", "tokens/s in decode") && said("slower", "the CPU gives"));
  forget();
  gpu->step_times = {50ms};
  EXPECT_EQ(load()->device_id(), "vulkan:0");
  EXPECT_TRUE(said("fastest", "where the CPU gives"));
}

TEST_F(Choosing, ALaterRunGoesByWhatWasRememberedAndStartsNoDriverThatLost) {
  gpu->step_times = {60ms};
  load();
  gpu->listings = cpu->submissions = 0;
  EXPECT_EQ(load()->device_id(), "cpu:baseline");
  EXPECT_TRUE(heard("rejected slower"));
  EXPECT_EQ(gpu->listings + cpu->submissions, 0);
}

TEST_F(Choosing, AGpuThatLacksTheCachesFormatIsPassedOverAndEachFormatHasItsOwnVerdicts) {
  const Checkpoint checkpoint = open_checkpoint(folder.write("wide.gguf", random_model(1, false, 32).bytes()));
  const auto device_with = [&](Format kv_cache) {
    network = std::make_shared<Network>(build_network(checkpoint, {}, kv_cache));
    return load()->device_id();
  };
  cpu->step_times = {20ms};
  EXPECT_EQ(device_with(Format::kF16), "vulkan:0");
  gpu->lacking = {SFP_OP_KV_WRITE};
  cpu->submissions = 0;
  EXPECT_EQ(device_with(Format::kQ8_0), "cpu:baseline");
  EXPECT_TRUE(said("unsupported_op", "keep the cache in f16"));
  EXPECT_GT(cpu->submissions, 0) << "its speed with the other format does not count";
  gpu->lacking.clear();
  EXPECT_EQ(device_with(Format::kF16), "vulkan:0");
}

TEST_F(Choosing, ASoftwareDeviceIsUsedOnlyByName) {
  gpu->devices[0].kind = SFP_DEVICE_SOFTWARE;
  cpu->step_times = {60ms};
  EXPECT_EQ(load()->device_id(), "cpu:baseline");
  EXPECT_TRUE(said("software_device", "software device"));
  EXPECT_FALSE(has_usable_gpu(request.device, {}));
  request.device.order = "vulkan";
  EXPECT_TRUE(has_usable_gpu(request.device, {}));
  EXPECT_EQ(load()->device_id(), "vulkan:0");
}

TEST_F(Choosing, AWrongFastVariantIsDroppedAndTheDeviceKept) {
  request.device.order = "vulkan";
  gpu->devices[0].features = SFP_FEATURE_SUBGROUPS | SFP_FEATURE_INTEGER_DOT | SFP_FEATURE_FP16;
  for (const float garbage : {0.0F, std::numeric_limits<float>::quiet_NaN()}) {
    forget();
    gpu->garbage = garbage;
    gpu->is_wrong = [&](const sfp_op& op, uint32_t) {
      return op.kind == SFP_OP_LINEAR && (gpu->options.features_off & SFP_FEATURE_INTEGER_DOT) == 0;
    };
    for (int launch = 0; launch < 2; ++launch) {
      const std::shared_ptr<Executor> executor = load();
      EXPECT_EQ(events, Lines{"note variant_dropped"});
      EXPECT_TRUE(said("variant_dropped", "without integer_dot,") && said("variant_dropped", "blk.0.attn_q"));
      EXPECT_EQ(executor->device_id(), "vulkan:0");
      EXPECT_EQ(run(executor), run(load_unsplit()));
    }
  }
}

TEST_F(Choosing, AFaultInOneOpAtLargeBatchesOnlyIsCaughtAndRememberedUntilTheDriverChanges) {
  request.device.order = "vulkan,reference";
  gpu->is_wrong = [](const sfp_op& op, uint32_t rows) { return op.kind == SFP_OP_GATED_LINEAR && rows > 16; };
  EXPECT_EQ(load()->device_id(), "reference");
  EXPECT_TRUE(said("wrong_results", "blk.0.ffn_gated with F32 weights wrong on 100 rows"));

  gpu->is_wrong = nullptr;
  EXPECT_EQ(load()->device_id(), "reference");
  EXPECT_TRUE(said("wrong_results", "in an earlier run"));
  gpu->devices[0].driver[5] = '2';
  EXPECT_EQ(load()->device_id(), "vulkan:0");
}

TEST_F(Choosing, ANewBuildOfTheModuleDiscardsAPass) {
  request.device.order = "vulkan,reference";
  EXPECT_EQ(load()->device_id(), "vulkan:0");
  gpu->is_wrong = [](const sfp_op& op, uint32_t) { return op.kind == SFP_OP_ATTENTION; };
  EXPECT_EQ(load()->device_id(), "vulkan:0");
  const std::filesystem::path module = folder.path() / module_file_name("vulkan");
  last_write_time(module, last_write_time(module) + 1h);
  EXPECT_EQ(load()->device_id(), "reference");
}

TEST_F(Choosing, AFaultOfTheWholeRecordedProgramAloneIsCaught) {
  request.device.order = "vulkan,reference";
  gpu->is_wrong = [&](const sfp_op& op, uint32_t) { return op.rows == SFP_ROW_PER_OUTPUT && !gpu->is_timed; };
  EXPECT_EQ(load()->device_id(), "reference");
  EXPECT_TRUE(said("wrong_results", "its recorded prefill differs"));
}

TEST_F(Choosing, AFaultOfTheRecordedProgramWithFastVariantsCostsOnlyThose) {
  request.device.order = "vulkan,reference";
  gpu->devices[0].features = SFP_FEATURE_FP16;
  gpu->is_wrong = [&](const sfp_op& op, uint32_t) {
    return op.rows == SFP_ROW_PER_OUTPUT && !gpu->is_timed && gpu->options.features_off == 0;
  };
  for (int launch = 0; launch < 2; ++launch) {
    EXPECT_EQ(load()->device_id(), "vulkan:0");
    EXPECT_EQ(events, Lines{"note variant_dropped"});
    EXPECT_TRUE(said("variant_dropped", "without fp16, since otherwise its recorded prefill"));
  }
}

TEST_F(Choosing, OneLossDuringTheChecksCostsNoVariant) {
  request.device.order = "vulkan";
  gpu->devices[0].features = SFP_FEATURE_FP16;
  gpu->lost_at = 2;
  EXPECT_EQ(load()->device_id(), "vulkan:0");
  EXPECT_EQ(events, Lines{});
}

TEST_F(Choosing, MemoryThatWasTakenInAnEarlierRunIsNotHeldAgainstAGpu) {
  cpu->step_times = {60ms};
  gpu->devices[0].total_bytes = std::exchange(gpu->devices[0].free_bytes, 1);
  EXPECT_EQ(load()->device_id(), "cpu:baseline");
  gpu->devices[0].free_bytes = gpu->devices[0].total_bytes;
  EXPECT_EQ(load()->device_id(), "vulkan:0");
}

TEST_F(Choosing, ARememberedCardIsFoundWhenItsDriverChangesTheOrder) {
  cpu->step_times = {60ms};
  gpu->devices.push_back({.name = "Software", .kind = SFP_DEVICE_SOFTWARE});
  load();
  std::ranges::reverse(gpu->devices);
  EXPECT_EQ(load()->device_id(), "vulkan:0");
  EXPECT_EQ(gpu->opened_index, 1);
}

TEST_F(Choosing, AGpuThatFailedOnAModelIsReportedWithoutOne) {
  EXPECT_TRUE(has_usable_gpu(request.device, {}));
  gpu->is_wrong = [](const sfp_op& op, uint32_t) { return op.kind == SFP_OP_ATTENTION; };
  load();
  EXPECT_FALSE(has_usable_gpu(request.device, {}));
  EXPECT_NE(report_on_devices(nullptr, request, {}).find(R"("usable":false,"code":"wrong_results")"),
            std::string::npos);
}

TEST(CrashMarkers, OneCountsOnlyOnceNobodyHoldsIt) {
  const ScratchFolder cache;
  CrashMarker marker(cache.path(), "driver");
  const CrashMarker::Risk call(&marker);
  EXPECT_FALSE(CrashMarker::take_crash(cache.path(), "driver"));
  const std::filesystem::path held = *std::filesystem::directory_iterator(cache.path() / "markers");
  copy_file(held, held.parent_path() / "driver.left");
  EXPECT_TRUE(CrashMarker::take_crash(cache.path(), "driver"));
  EXPECT_FALSE(CrashMarker::take_crash(cache.path(), "driver"));
}

TEST_F(Choosing, ADamagedCacheIsReplacedAndANewerOneLeftAlone) {
  request.device.order = "vulkan,reference";
  load();
  const std::filesystem::path file = request.device.cache / "verdicts.json";
  const std::string sound = read_file(file, 1 << 20);
  std::vector<std::string> damaged = {"", sound.substr(0, sound.size() / 2), "[]", std::string(100000, '['),
                                      R"({"version":1,"verdicts":{"a":7}})"};
  for (size_t at = 0; at < sound.size(); at += 41) damaged.emplace_back(sound)[at] = '7';
  for (const std::string& contents : damaged) {
    std::ofstream(file) << contents;
    EXPECT_EQ(load()->device_id(), "vulkan:0") << contents.substr(0, 2000);
  }
  std::ofstream(file) << R"({"version":2})";
  EXPECT_EQ(load()->device_id(), "vulkan:0");
  EXPECT_EQ(read_file(file, 100), R"({"version":2})");
}

TEST_F(Choosing, OneCardUnderTwoApisIsKnownAsOne) {
  std::string_view("pci:0000:01:00.0").copy(gpu->devices[0].card, 16);
  add_mock("cuda")->devices = gpu->devices;
  EXPECT_NE(report_on_devices(nullptr, request, {}).find(R"("same_card_as":"cuda:0")"), std::string::npos);
}

TEST_F(Choosing, ACardAndItsVerdictAreKnownAfterWindowsHasNumberedItAnew) {
  cpu->step_times = {60ms};
  const auto restart = [&](std::string_view card) { card.copy(gpu->devices[0].card, card.size()); };
  restart("luid:01");
  EXPECT_EQ(load()->device_id(), "vulkan:0");
  restart("luid:02");
  EXPECT_EQ(load()->device_id(), "vulkan:0");

  request.device.order = "vulkan,reference";
  gpu->devices[0].driver[5] = '2';
  gpu->is_wrong = [](const sfp_op& op, uint32_t) { return op.kind == SFP_OP_ATTENTION; };
  EXPECT_EQ(load()->device_id(), "reference");
  restart("luid:03");
  EXPECT_EQ(load()->device_id(), "reference");
  EXPECT_TRUE(said("wrong_results", "in an earlier run"));
}

TEST_F(Choosing, Direct3dIsTriedOnlyForACardThatHasNoBetterWay) {
  cpu->step_times = {60ms};
  std::string_view("luid:01").copy(gpu->devices[0].card, 7);
  add_mock("d3d12")->devices = gpu->devices;
  EXPECT_EQ(load()->device_id(), "vulkan:0");
  EXPECT_TRUE(said("slower", "the same card as vulkan:0"));

  request.device.cache = folder.path() / "other cache";
  gpu->is_wrong = [](const sfp_op& op, uint32_t) { return op.kind == SFP_OP_ATTENTION; };
  EXPECT_EQ(load()->device_id(), "d3d12:0");
}

TEST(Setbacks, ThePauseGrowsWithEachRepeatButACrashStays) {
  Setback hang = Setback::after({}, "timed_out", "");
  EXPECT_TRUE(hang.is_due());
  for (const int64_t pause : {60, 240, 960}) {
    hang = Setback::after(hang, "timed_out", "");
    hang.time -= pause - 30;
    EXPECT_FALSE(hang.is_due()) << pause;
    hang.time -= 30;
    EXPECT_TRUE(hang.is_due()) << pause;
  }
  EXPECT_FALSE((Setback{.code = "crashed"}.is_due()));
}

}  // namespace
}  // namespace surefoot::test
