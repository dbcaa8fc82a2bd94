#include <gtest/gtest.h>

#include <limits>

#include "checkpoint/fixtures.h"

namespace surefoot::test {
namespace {

class GgufModel : public testing::Test {
 protected:
  Checkpoint open(const GgufWriter& writer) const {
    return open_checkpoint(folder_.write("tiny.gguf", writer.bytes()));
  }

  static GgufWriter part(GgufWriter writer, uint16_t index, std::string_view tensor) {
    return writer.set("split.no", index)
        .set("split.count", uint16_t{3})
        .set("split.tensors.count", 3)
        .add_tensor(tensor, {4, 32}, std::vector<float>(128, index));
  }

  std::vector<std::filesystem::path> write_parts() const {
    return {folder_.write("m-00001-of-00003.gguf", part(llama_metadata(), 0, "blk.0.attn_q.weight").bytes()),
            folder_.write("m-00002-of-00003.gguf", part({}, 1, "token_embd.weight").bytes()),
            folder_.write("m-00003-of-00003.gguf", part({}, 2, "output.weight").bytes())};
  }

  ScratchFolder folder_;
};

TEST_F(GgufModel, FillsInWhatAnOldFileLeavesOut) {
  const Checkpoint checkpoint = open(llama_gguf());
  EXPECT_EQ(checkpoint.name, "tiny");
  EXPECT_EQ(checkpoint.family, "llama");
  EXPECT_EQ(checkpoint.config.kv_heads, 4);
  EXPECT_EQ(checkpoint.config.head_size, 8);
  EXPECT_EQ(checkpoint.config.vocabulary, 4);
  EXPECT_EQ(checkpoint.config.sliding_window, 0);
  EXPECT_TRUE(checkpoint.config.tied_output);
  EXPECT_EQ(checkpoint.config.rope.theta, 10000);
  EXPECT_EQ(checkpoint.config.rope.dimensions, 8);
  EXPECT_EQ(checkpoint.config.rope.linear_factor, 1);
  EXPECT_TRUE(checkpoint.config.rope.interleaved);
  EXPECT_EQ(checkpoint.sampling.temperature, std::nullopt);
  EXPECT_EQ(first_weight(checkpoint.tensors.at("output_norm.weight")), 2);
}

TEST_F(GgufModel, ReadsWhatTheFileStates) {
  const Checkpoint checkpoint = open(llama_gguf()
                                         .set("general.name", "Tiny Llama")
                                         .set("llama.attention.head_count_kv", uint64_t{2})
                                         .set("llama.attention.key_length", 16U)
                                         .set("llama.attention.value_length", 16U)
                                         .set("llama.attention.sliding_window", 64U)
                                         .set("llama.expert_count", 0U)
                                         .set("llama.rope.freq_base", 5e5F)
                                         .set("llama.rope.dimension_count", 12U)
                                         .set("general.sampling.temp", 0.6F)
                                         .set("general.sampling.top_k", 20)
                                         .set("general.sampling.top_p", 0.9F)
                                         .set("general.sampling.min_p", 7.0F)
                                         .set("general.sampling.penalty_repeat", 1.1F));
  EXPECT_EQ(checkpoint.name, "Tiny Llama");
  EXPECT_EQ(checkpoint.config.kv_heads, 2);
  EXPECT_EQ(checkpoint.config.head_size, 16);
  EXPECT_EQ(checkpoint.config.sliding_window, 64);
  EXPECT_EQ(checkpoint.config.rope.theta, 5e5F);
  EXPECT_EQ(checkpoint.config.rope.dimensions, 12);
  EXPECT_EQ(checkpoint.sampling.temperature, 0.6F);
  EXPECT_EQ(checkpoint.sampling.top_k, 20);
  EXPECT_EQ(checkpoint.sampling.top_p, 0.9F);
  EXPECT_EQ(checkpoint.sampling.min_p, std::nullopt);
  EXPECT_EQ(checkpoint.sampling.repetition_penalty, 1.1F);
}

TEST_F(GgufModel, ReadsEachSpellingOfLinearRopeScaling) {
  const auto factor = [&](const GgufWriter& writer) { return open(writer).config.rope.linear_factor; };
  EXPECT_EQ(factor(llama_gguf().set("llama.rope.scale_linear", 2.0F)), 2);
  EXPECT_EQ(factor(llama_gguf().set("llama.rope.scaling.factor", 4.0F).set("llama.rope.scaling.type", "linear")), 4);
  EXPECT_EQ(factor(llama_gguf().set("llama.rope.scaling.factor", 4.0F).set("llama.rope.scaling.type", "none")), 1);
  EXPECT_EQ(factor(llama_gguf().set("llama.rope.scaling.factor", 0.0F)), 1);
}

TEST_F(GgufModel, NamesWhatItCannotRun) {
  const auto with = [](std::string_view key, const auto& value) { return llama_gguf().set(key, value); };
  const auto of_type = [](uint32_t type) {
    return llama_gguf().add_tensor("w", {256}, type, std::vector<std::byte>(256));
  };
  const struct {
    GgufWriter writer;
    sf_status status;
    std::string words;
  } cases[] = {
      {with("general.architecture", "mamba"), SF_ERROR_UNSUPPORTED, "architecture \"mamba\""},
      {with("general.architecture", "\x1b[2J\xff"), SF_ERROR_UNSUPPORTED, R"("\x1b[2J\xff")"},
      {with("general.type", "adapter"), SF_ERROR_UNSUPPORTED, "\"adapter\""},
      {with("llama.expert_count", 8U), SF_ERROR_UNSUPPORTED, "mixture-of-experts"},
      {with("llama.rope.scaling.type", "yarn"), SF_ERROR_UNSUPPORTED, "rope scaling \"yarn\""},
      {with("llama.rope.scaling.attn_factor", 1.2F), SF_ERROR_UNSUPPORTED, "attn_factor"},
      {with("llama.attention.causal", false), SF_ERROR_UNSUPPORTED, "bidirectional"},
      {with("llama.attention.value_length", 16U), SF_ERROR_UNSUPPORTED, "value_length"},
      {with("llama.attention.head_count_kv", std::vector{1, 2}), SF_ERROR_UNSUPPORTED, "for each layer"},
      {of_type(17), SF_ERROR_UNSUPPORTED, "weight format \"IQ2_XS\""},
      {of_type(21), SF_ERROR_UNSUPPORTED, "weight format \"IQ3_S\""},
      {of_type(999), SF_ERROR_UNSUPPORTED, "weight format \"type 999\""},
      {llama_metadata(), SF_ERROR_CORRUPT, "vocabulary without weights"},
      {llama_gguf().erase("general.architecture"), SF_ERROR_CORRUPT, "general.architecture is missing"},
      {llama_gguf().erase("llama.block_count"), SF_ERROR_CORRUPT, "llama.block_count is missing"},
      {with("llama.block_count", "two"), SF_ERROR_CORRUPT, "must be a number"},
      {with("llama.block_count", 4'000'000'000U), SF_ERROR_LIMIT, "llama.block_count is 4000000000"},
      {with("llama.attention.head_count", 0U), SF_ERROR_CORRUPT, "head_count is 0"},
      {with("llama.attention.head_count_kv", 3U), SF_ERROR_CORRUPT, "4 attention heads cannot share 3"},
      {with("llama.rope.dimension_count", 10U), SF_ERROR_CORRUPT, "rope turns 10"},
      {with("llama.rope.freq_base", std::numeric_limits<float>::quiet_NaN()), SF_ERROR_CORRUPT, "freq_base is nan"},
  };
  for (const auto& bad : cases) expect_refusal(bad.status, {bad.words, "tiny.gguf: "}, [&] { open(bad.writer); });
}

TEST_F(GgufModel, OpensASplitModelByAnyPartOrItsFolder) {
  std::vector<std::filesystem::path> paths = write_parts();
  paths.push_back(folder_.path());
  for (const std::filesystem::path& path : paths) {
    const Checkpoint checkpoint = open_checkpoint(path);
    EXPECT_EQ(checkpoint.name, "m");
    EXPECT_FALSE(checkpoint.config.tied_output);
    EXPECT_EQ(first_weight(checkpoint.tensors.at("token_embd.weight")), 1);
    EXPECT_EQ(first_weight(checkpoint.tensors.at("output.weight")), 2);
    EXPECT_EQ(open_vocabulary(path).pieces.size(), 4);
  }
}

TEST_F(GgufModel, NamesTheFaultyPart) {
  const std::vector<std::filesystem::path> paths = write_parts();
  const auto expect_fault = [&](sf_status status, const std::string& words) {
    expect_refusal(status, {words, "m-00003-of-00003.gguf"}, [&] { open_checkpoint(paths[1]); });
  };
  const std::string last = "m-00003-of-00003.gguf";
  folder_.write(last, part({}, 2, "token_embd.weight").bytes());
  expect_fault(SF_ERROR_CORRUPT, "is in m-00002-of-00003.gguf too");
  folder_.write(last, part({}, 1, "output.weight").bytes());
  expect_fault(SF_ERROR_CORRUPT, "does not say that it is part 3 of 3");
  folder_.write(last, part({}, 2, "output.weight").bytes().substr(0, 300));
  expect_fault(SF_ERROR_CORRUPT, "truncated");
  std::filesystem::remove(paths[2]);
  expect_fault(SF_ERROR_NOT_FOUND, "part 3 of 3 is missing");

  folder_.write(last, part({}, 2, "output.weight").add_tensor("extra", {1}, std::vector<float>{0}).bytes());
  expect_refusal(SF_ERROR_CORRUPT, {"hold 4 tensors and not 3"}, [&] { open_checkpoint(paths[0]); });
  expect_refusal(SF_ERROR_NOT_FOUND, {"NAME-00001-of-00003.gguf"}, [&] { open(part(llama_gguf(), 0, "w")); });
}

TEST_F(GgufModel, OpensAFoldersOnlyModelAndListsSeveral) {
  const std::filesystem::path file = folder_.write("模型 é/בדיקה.gguf", llama_gguf().bytes());
  folder_.write("模型 é/._בדיקה.gguf", "resource fork");
  folder_.write("模型 é/config.json", "{}");
  const Checkpoint checkpoint = open_checkpoint(std::filesystem::relative(file.parent_path()));
  EXPECT_EQ(checkpoint.name, "בדיקה");
  EXPECT_TRUE(checkpoint.tensors.at("token_embd.weight").file.is_absolute());
  EXPECT_EQ(first_weight(checkpoint.tensors.at("token_embd.weight")), 1);

  folder_.write("模型 é/other.gguf", "");
  expect_refusal(SF_ERROR_ARGUMENT, {"name one of them: other.gguf, בדיקה.gguf"},
                 [&] { open_checkpoint(file.parent_path()); });
}

TEST_F(GgufModel, GivesTheVocabularyOfAnyArchitecture) {
  const auto file = folder_.write("vocabulary.gguf", llama_metadata().set("general.architecture", "phi3").bytes());
  EXPECT_EQ(open_vocabulary(file).pieces.back(), "a");
}

TEST_F(GgufModel, OpensAPublishedFile) {
  SUREFOOT_NEEDS_TEST_DATA();
  const Checkpoint checkpoint = open_checkpoint(data_folder() / "models/stories260K.gguf");
  EXPECT_EQ(checkpoint.config.layers, 5);
  EXPECT_EQ(checkpoint.config.heads, 8);
  EXPECT_EQ(checkpoint.config.kv_heads, 4);
  EXPECT_EQ(checkpoint.tensors.at("blk.4.ffn_down.weight").shape, (std::vector<uint64_t>{64, 172}));
  EXPECT_EQ(checkpoint.vocabulary.pieces.size(), 512);
}

}  // namespace
}  // namespace surefoot::test
