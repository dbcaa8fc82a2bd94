#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "base/file.h"
#include "checkpoint/fixtures.h"
#include "checkpoint/hf_config.h"
#include "checkpoint/json_file.h"

namespace surefoot::test {
namespace {

namespace fs = std::filesystem;

class HfFolder : public testing::Test {
 protected:
  HfFolder() {
    write_hf_settings(folder_);
    folder_.write("model.safetensors", safetensors_of({"model.embed_tokens.weight"}));
  }

  Checkpoint open() const { return open_checkpoint(folder_.path()); }

  // `members` go at the end of config.json, where they replace those before them.
  Checkpoint open_with(std::string_view members) const {
    folder_.write("config.json", formatted("{}, {}}}", kLlamaConfig.substr(0, kLlamaConfig.size() - 1), members));
    return open();
  }

  void write_shards(std::string_view second_name) const {
    fs::remove(folder_.path() / "model.safetensors");
    folder_.write("model-00001-of-00002.safetensors", safetensors_of({"model.embed_tokens.weight"}, 10));
    folder_.write("model-00002-of-00002.safetensors", safetensors_of({"lm_head.weight"}, 20));
    folder_.write("model.safetensors.index.json", formatted(R"({{"weight_map": {{"lm_head.weight": "{}",
        "model.embed_tokens.weight": "model-00001-of-00002.safetensors"}}}})",
                                                            second_name));
  }

  ScratchFolder folder_;
};

TEST_F(HfFolder, TakesTheDefaultsOfTransformers) {
  const DecoderConfig llama = open_with(R"("rope_scaling": null, "head_dim": null, "sliding_window": 8)").config;
  EXPECT_EQ(llama.kv_heads, 16);
  EXPECT_EQ(llama.head_size, 4);
  EXPECT_EQ(llama.context, 2048);
  EXPECT_EQ(llama.sliding_window, 0);
  EXPECT_EQ(llama.norm_epsilon, 1e-6F);
  EXPECT_FALSE(llama.tied_output);
  EXPECT_EQ(llama.rope.theta, 10000);
  EXPECT_FALSE(llama.rope.interleaved);

  const DecoderConfig mistral = open_with(R"("model_type": "mistral")").config;
  EXPECT_EQ(mistral.kv_heads, 8);
  EXPECT_EQ(mistral.sliding_window, 4096);
  EXPECT_EQ(open_with(R"("model_type": "mistral", "sliding_window": null)").config.sliding_window, 0);
  EXPECT_EQ(open_with(R"("model_type": "mistral", "sliding_window": 512)").config.sliding_window, 512);
}

TEST_F(HfFolder, ReadsRopeInTheOldAndTheNewSpelling) {
  const std::string llama3 = R"("rope_type": "llama3", "factor": 32.0, "low_freq_factor": 2, "high_freq_factor": 5,
                                "original_max_position_embeddings": 8192})";
  for (const std::string& members : {R"("rope_theta": 500000.0, "rope_scaling": {)" + llama3,
                                     R"("rope_parameters": {"rope_theta": 500000, )" + llama3}) {
    const RopeConfig rope = open_with(members).config.rope;
    EXPECT_EQ(rope.theta, 500000);
    EXPECT_EQ(rope.linear_factor, 1);
    ASSERT_TRUE(rope.llama3);
    EXPECT_EQ(rope.llama3->factor, 32);
    EXPECT_EQ(rope.llama3->low_frequency_factor, 2);
    EXPECT_EQ(rope.llama3->high_frequency_factor, 5);
    EXPECT_EQ(rope.llama3->original_context, 8192);
  }
  EXPECT_EQ(open_with(R"("rope_scaling": {"type": "linear", "factor": 4})").config.rope.linear_factor, 4);
}

TEST_F(HfFolder, NamesWhatItCannotRun) {
  const struct {
    std::string members;
    sf_status status;
    std::string words;
  } cases[] = {
      {R"("model_type": "mixtral")", SF_ERROR_UNSUPPORTED, "architecture \"mixtral\""},
      {R"("hidden_act": "gelu")", SF_ERROR_UNSUPPORTED, "hidden_act \"gelu\""},
      {R"("quantization_config": {"quant_method": "awq"})", SF_ERROR_UNSUPPORTED, "\"awq\" (quantization_config)"},
      {R"("quantization": {"bits": 4})", SF_ERROR_UNSUPPORTED, "(quantization)"},
      {R"("rope_scaling": {"type": "dynamic", "factor": 2})", SF_ERROR_UNSUPPORTED, "rope scaling \"dynamic\""},
      {R"("rope_parameters": {"rope_type": "yarn"})", SF_ERROR_UNSUPPORTED, "rope scaling \"yarn\""},
      {R"("partial_rotary_factor": 0.5)", SF_ERROR_UNSUPPORTED, "partial_rotary_factor"},
      {R"("layer_types": ["full_attention", "sliding_attention"])", SF_ERROR_UNSUPPORTED, "layer_types"},
      {R"("model_type": null)", SF_ERROR_CORRUPT, "model_type is missing"},
      {R"("hidden_size": "64")", SF_ERROR_CORRUPT, "hidden_size must be a number"},
      {R"("hidden_size": 64.5)", SF_ERROR_CORRUPT, "hidden_size is 64.5"},
      {R"("num_attention_heads": -1)", SF_ERROR_CORRUPT, "num_attention_heads is -1"},
      {R"("num_hidden_layers": 1e30)", SF_ERROR_LIMIT, "num_hidden_layers"},
      {R"("num_key_value_heads": 5)", SF_ERROR_CORRUPT, "cannot share 5"},
      {R"("head_dim": 7)", SF_ERROR_CORRUPT, "must be even"},
      {R"("rope_scaling": {"type": "linear"})", SF_ERROR_CORRUPT, "factor is missing"},
      {R"("rope_scaling": {"factor": 2})", SF_ERROR_CORRUPT, "a factor but no rope_type"},
      {R"("rope_scaling": {"long_factor": [2]})", SF_ERROR_CORRUPT, "a factor but no rope_type"},
      {R"("tie_word_embeddings": "yes")", SF_ERROR_CORRUPT, "true or false"},
      {R"("rope_theta": 1e999)", SF_ERROR_CORRUPT, "malformed"},
      {"oops", SF_ERROR_CORRUPT, "line 2"},
      {"\"a\": [" + std::string(kMaxJsonValues, ','), SF_ERROR_LIMIT, "values"},
  };
  for (const auto& bad : cases)
    expect_refusal(bad.status, {bad.words, "config.json: "}, [&] { open_with(bad.members); });
}

TEST_F(HfFolder, ReadsJsonAsEditorsSaveIt) {
  EXPECT_EQ(open_with(R"("note": "\")" + std::string(100, '[') + '"').config.width, 64);
  folder_.write("config.json", formatted("\xef\xbb\xbf\r\n{}\r\n", kLlamaConfig));
  EXPECT_EQ(open().config.width, 64);
  folder_.write("config.json", std::string("\xff\xfe{\0}\0", 6));
  expect_refusal(SF_ERROR_CORRUPT, {"UTF-16"}, [&] { open(); });
  folder_.write("config.json", "version https://git-lfs.github.com/spec/v1\n");
  expect_refusal(SF_ERROR_CORRUPT, {"Git LFS pointer"}, [&] { open(); });
  fs::remove(folder_.path() / "config.json");
  expect_refusal(SF_ERROR_NOT_FOUND, {"config.json"}, [&] { open(); });
}

TEST_F(HfFolder, KeepsItsPromisesUnderMutationOfTheConfig) {
  const std::string config = R"({"model_type":"mistral","hidden_size":6400,"vocab_size":1000,"intermediate_size":9600,
    "num_attention_heads":160,"num_hidden_layers":200,"rope_scaling":{"type":"linear","factor":2.000}})";
  read_mutations(config, [](const std::string& text) {
    const DecoderConfig read = parse_hf_config(parse_json(text, "config.json"), "config.json");
    EXPECT_EQ(read.heads % read.kv_heads, 0);
    EXPECT_GT(read.head_size, 0);
    EXPECT_GT(read.rope.linear_factor, 0);
  });
}

TEST_F(HfFolder, ReadsTheRecommendedSampling) {
  EXPECT_EQ(open().sampling.top_p, std::nullopt);
  folder_.write("generation_config.json", R"({"temperature": 0.6, "top_p": 0.9, "top_k": -1, "min_p": null,
                                              "repetition_penalty": 1.05})");
  const SamplingDefaults sampling = open().sampling;
  EXPECT_EQ(sampling.temperature, 0.6F);
  EXPECT_EQ(sampling.top_p, 0.9F);
  EXPECT_EQ(sampling.top_k, std::nullopt);
  EXPECT_EQ(sampling.min_p, std::nullopt);
  EXPECT_EQ(sampling.repetition_penalty, 1.05F);
}

TEST_F(HfFolder, GivesTensorsTheirGgufNames) {
  folder_.write("model.safetensors", safetensors_of({"model.norm.weight", "model.layers.11.self_attn.o_proj.bias",
                                                     "model.layers.0.post_attention_layernorm.weight",
                                                     "model.layers.0.self_attn.v_norm.weight",
                                                     "model.layers.0.self_attn.rotary_emb.inv_freq"}));
  const auto tensors = open().tensors;
  EXPECT_EQ(tensors.size(), 4);
  EXPECT_EQ(first_weight(tensors.at("output_norm.weight")), 1);
  EXPECT_EQ(first_weight(tensors.at("blk.11.attn_output.bias")), 2);
  EXPECT_EQ(first_weight(tensors.at("blk.0.ffn_norm.weight")), 3);
  EXPECT_EQ(first_weight(tensors.at("model.layers.0.self_attn.v_norm.weight")), 4);
  EXPECT_EQ(tensors.at("output_norm.weight").stored_name, "model.norm.weight");

  folder_.write("model.safetensors", safetensors_of({"lm_head.weight", "output.weight"}));
  expect_refusal(SF_ERROR_CORRUPT, {"are the same weight"}, [&] { open(); });
  folder_.write("model.safetensors", safetensors(R"({"w":{"dtype":"F8_E4M3","shape":[1],"data_offsets":[0,1]}})", "x"));
  expect_refusal(SF_ERROR_UNSUPPORTED, {"weight format \"F8_E4M3\""}, [&] { open(); });
}

TEST_F(HfFolder, TiesWhicheverMatrixIsStored) {
  EXPECT_TRUE(open_with(R"("tie_word_embeddings": true)").config.tied_output);
  folder_.write("model.safetensors", safetensors_of({"lm_head.weight"}));
  EXPECT_TRUE(open().config.tied_output);
  EXPECT_EQ(open().tensors.at("token_embd.weight").stored_name, "lm_head.weight");
  folder_.write("model.safetensors", safetensors_of({"lm_head.weight", "model.embed_tokens.weight"}));
  EXPECT_FALSE(open().config.tied_output);
}

TEST_F(HfFolder, JoinsShardsAndIgnoresOtherWeights) {
  write_shards("model-00002-of-00002.safetensors");
  folder_.write("consolidated.safetensors", "not read");
  for (const char* name : {"", "model-00002-of-00002.safetensors", "model.safetensors.index.json", "config.json"}) {
    const auto tensors = open_checkpoint(folder_.path() / name).tensors;
    EXPECT_EQ(first_weight(tensors.at("token_embd.weight")), 10);
    EXPECT_EQ(first_weight(tensors.at("output.weight")), 20);
  }
}

TEST_F(HfFolder, RefusesAnIndexThatIsWrongOrLeavesTheFolder) {
  for (const char* name : {"../x.safetensors", "a/../../x.safetensors", "/x.safetensors", "C:x", R"(..\\x)", ""}) {
    write_shards(name);
    expect_refusal(SF_ERROR_CORRUPT, {"is not a file in the model's folder"}, [&] { open(); });
  }
  write_shards("absent.safetensors");
  expect_refusal(SF_ERROR_NOT_FOUND, {"shard \"absent.safetensors\" is missing"}, [&] { open(); });
  write_shards("model-00001-of-00002.safetensors");
  expect_refusal(SF_ERROR_CORRUPT, {"\"lm_head.weight\" is not in shard"}, [&] { open(); });
}

TEST_F(HfFolder, FollowsTheLinksOfTheCache) {
  write_shards("model-00002-of-00002.safetensors");
  const ScratchFolder cache;
  const fs::path snapshot = cache.path() / "models--owner--tiny-é/snapshots/0123";
  fs::create_directories(snapshot);
  int blobs = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_.path())) {
    const std::string blob = formatted("blobs/{}", blobs++);
    cache.write("models--owner--tiny-é/" + blob, read_file(entry.path(), 4096));
    fs::create_symlink("../../" + blob, snapshot / entry.path().filename());
  }
  for (const char* name : {"", ".", "model-00001-of-00002.safetensors"}) {
    const Checkpoint checkpoint = open_checkpoint(snapshot / name);
    EXPECT_EQ(checkpoint.name, "owner/tiny-é");
    EXPECT_EQ(first_weight(checkpoint.tensors.at("output.weight")), 20);
  }
}

TEST_F(HfFolder, SaysWhatToDoWithoutWeightsButStillGivesTheVocabulary) {
  fs::remove(folder_.path() / "model.safetensors");
  EXPECT_EQ(open_vocabulary(folder_.path()).pieces.size(), 4);
  EXPECT_EQ(open_vocabulary(folder_.path() / "tokenizer.json").pieces.size(), 4);
  expect_refusal(SF_ERROR_NOT_FOUND, {"holds no model"}, [&] { open(); });
  expect_refusal(SF_ERROR_NOT_FOUND, {"no such file or folder"}, [&] { open_checkpoint(folder_.path() / "absent"); });
  expect_refusal(SF_ERROR_NOT_FOUND, {"no such file or folder"}, [&] { open_checkpoint(""); });
  const struct {
    std::string file;
    sf_status status;
    std::string words;
  } cases[] = {{"pytorch_model-00001-of-00002.bin", SF_ERROR_UNSUPPORTED, "save_pretrained"},
               {"adapter_model.safetensors", SF_ERROR_UNSUPPORTED, "LoRA adapter"},
               {"consolidated.safetensors", SF_ERROR_UNSUPPORTED, "\"consolidated\""},
               {"model-00001-of-00002.safetensors", SF_ERROR_NOT_FOUND, "download model.safetensors.index.json"}};
  for (const auto& bad : cases) {
    const fs::path file = folder_.write(bad.file, "");
    expect_refusal(bad.status, {bad.words}, [&] { open(); });
    fs::remove(file);
  }
}

}  // namespace
}  // namespace surefoot::test
