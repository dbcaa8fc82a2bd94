// What verify makes of a device with one known fault, and its C ABI. test_verify.py has the rest.

#include "surefoot/verify.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "api/tiny_model.h"
#include "base/library.h"
#include "base/path.h"
#include "support/support.h"
#include "verify/verify.h"

namespace surefoot::test {
namespace {

namespace fs = std::filesystem;
using verification::Finding;
using verification::Report;
using verification::Status;
using Names = std::set<std::string>;

Names names_with(const Report& report, Status status) {
  Names names;
  for (const Finding& finding : report.findings) {
    if (finding.status == status) names.insert(finding.label.name);
  }
  return names;
}

class Verify : public testing::Test {
 protected:
  Verify() {
    fs::copy_file(SPOILED_MODULE, folder_.path() / module_file_name("cpu-baseline"));
    fs::copy_file(module_folder() / module_file_name("reference"), folder_.path() / module_file_name("reference"));
  }

  Report with_fault(const char* fault, const std::optional<fs::path>& save = {}) const {
    setenv("SPOILED", fault, 1);
    verification::Options options{.prompt = "Mind the step", .save = save};
    options.device.order = "cpu:baseline";
    options.device.module_folder = folder_.path();
    return verification::verify_model(model_, options);
  }

  ScratchFolder folder_;
  fs::path model_ = folder_.write("model.gguf", random_model().bytes());
};

TEST_F(Verify, HalfAGridFailsItsOwnOpAndNoOther) {
  EXPECT_TRUE(with_fault("none").passed());
  for (const std::string op : {"token_embd", "blk.0.attn_norm", "blk.1.attn_k", "blk.0.rope_q", "blk.0.attention",
                               "select_residual", "blk.1.ffn_gated"}) {
    const Report report = with_fault(("half:" + op).c_str());
    EXPECT_FALSE(report.passed());
    ASSERT_EQ(names_with(report, Status::kWrong), Names{op});
    const Finding& first = *report.first_divergence();
    EXPECT_EQ(first.label.step, "prefill");
    EXPECT_GE(first.comparison->worst.index % first.columns, first.columns / 2);
    EXPECT_GT(first.comparison->beyond, first.rows * first.columns * 9 / 20) << op;
  }
}

TEST_F(Verify, HalfAGridIsSeenThroughTheWiderTolerancesOfManyOps) {
  EXPECT_EQ(names_with(with_fault("half:blk.0.ffn_down"), Status::kWrong),
            (Names{"blk.0.ffn_down", "blk.0.ffn_down.fused"}));
  EXPECT_EQ(names_with(with_fault("half:output"), Status::kWrong), (Names{"output", "output.fused", "logits"}));
}

TEST_F(Verify, ANanInDecodeAloneIsCountedAndPlaced) {
  const Report report = with_fault("nan:blk.1.attn_v");
  ASSERT_EQ(std::ranges::count(report.findings, Status::kWrong, &Finding::status), 1);
  const Finding& first = *report.first_divergence();
  EXPECT_EQ(first.label.key(), "decode/blk.1.attn_v");
  EXPECT_EQ(first.comparison->not_finite, 1U);
  EXPECT_EQ(first.comparison->worst.index, first.columns - 1);
}

TEST_F(Verify, AFaultOfFusionAloneFailsItsBlockAndTheLogits) {
  EXPECT_EQ(names_with(with_fault("fused:blk.0.ffn_norm"), Status::kWrong), (Names{"blk.0.ffn_down.fused", "logits"}));
}

TEST_F(Verify, LostKeysAndLostValuesAreToldApart) {
  EXPECT_EQ(with_fault("cached:blk.1.rope_k").first_divergence()->label.name, "blk.1.kv_write.keys");
  EXPECT_EQ(with_fault("cached:blk.1.attn_v").first_divergence()->label.name, "blk.1.kv_write.values");
}

TEST_F(Verify, AFaultDeepInTheCacheIsFoundWithAShortPrompt) {
  EXPECT_EQ(names_with(with_fault("page:"), Status::kWrong), (Names{"blk.0.attention.deep", "blk.1.attention.deep"}));
}

TEST_F(Verify, AnOpThatIsLackingIsNotCalledWrong) {
  const Report report = with_fault("lacks:blk.0.rope_q", folder_.path() / "lacking.trace");
  const Names lacking = {"blk.0.rope_q", "blk.0.attn_output.fused", "logits"};
  EXPECT_FALSE(report.passed());
  EXPECT_EQ(report.first_divergence(), nullptr);
  EXPECT_EQ(names_with(report, Status::kUnsupported), lacking);
  EXPECT_NE(report.json().find("it cannot run blk.0.rope_q: it is left out"), std::string::npos);

  with_fault("none", folder_.path() / "sound.trace");
  const Report reversed =
      verification::compare_traces(folder_.path() / "sound.trace", folder_.path() / "lacking.trace");
  EXPECT_TRUE(reversed.passed());
  EXPECT_EQ(names_with(reversed, Status::kSkipped), lacking);
}

TEST_F(Verify, AModelLargerThanTheDeviceIsCheckedBlockByBlock) {
  const Report report = with_fault("memory:");
  EXPECT_TRUE(report.passed());
  EXPECT_EQ(names_with(report, Status::kSkipped), Names{"logits"});
}

TEST_F(Verify, TheCAbiReportsProgressAndHandsOverAReport) {
  std::vector<std::pair<uint64_t, uint64_t>> progress;
  sf_model_options options = SF_MODEL_OPTIONS_INIT;
  options.device = "cpu";
  options.user_data = &progress;
  options.on_progress = [](void* list, uint64_t done, uint64_t total) {
    static_cast<decltype(progress)*>(list)->emplace_back(done, total);
  };
  int32_t passed = 0;
  char* json = nullptr;
  ASSERT_EQ(sf_verify(to_utf8(model_).c_str(), &options, nullptr, &passed, &json), SF_OK) << sf_last_error();
  EXPECT_NE(passed, 0);
  EXPECT_TRUE(std::string_view(json).starts_with(R"({"passed":true,)"));
  sf_free(json);
  EXPECT_TRUE(std::ranges::is_sorted(progress));
  EXPECT_EQ(progress.back().first, progress.back().second);

  EXPECT_EQ(sf_verify(nullptr, nullptr, nullptr, &passed, &json), SF_ERROR_ARGUMENT);
  EXPECT_EQ(passed, 0);
  EXPECT_EQ(json, nullptr);
  EXPECT_EQ(sf_compare_traces("absent.trace", "absent.trace", nullptr, nullptr), SF_ERROR_NOT_FOUND);
}

TEST_F(Verify, ACancelledRunLeavesNoPartOfATrace) {
  sf_model_options options = SF_MODEL_OPTIONS_INIT;
  ASSERT_EQ(sf_cancel_create(&options.cancel), SF_OK);
  options.user_data = options.cancel;
  options.on_progress = [](void* cancel, uint64_t done, uint64_t total) {
    if (done > total / 2) sf_cancel_raise(static_cast<sf_cancel*>(cancel));
  };
  const ScratchFolder traces;
  const std::string trace = to_utf8(traces.path() / "cancelled.trace");
  sf_verify_options saving = SF_VERIFY_OPTIONS_INIT;
  saving.save_trace = trace.c_str();
  EXPECT_EQ(sf_verify(to_utf8(model_).c_str(), &options, &saving, nullptr, nullptr), SF_CANCELLED);
  EXPECT_TRUE(fs::is_empty(traces.path()));
  sf_cancel_free(options.cancel);
}

}  // namespace
}  // namespace surefoot::test
