// What each family's files say, and what they leave unsaid.

#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "checkpoint/fixtures.h"
#include "checkpoint/hf_config.h"
#include "checkpoint/hf_tensor_names.h"
#include "checkpoint/json_file.h"

namespace surefoot::test {
namespace {

using Windowed = std::vector<uint32_t>;

DecoderConfig config_from(std::string_view text) {
  return parse_hf_config(parse_json(text, "config.json"), "config.json");
}

// Two layers of 16 heads over a width of 64, unless `members` say otherwise.
DecoderConfig config_of(std::string_view type, std::string_view members) {
  return config_from(formatted(R"({}, "model_type": "{}", "num_key_value_heads": 4, {}}})",
                               kLlamaConfig.substr(0, kLlamaConfig.size() - 1), type, members));
}

Windowed windows_of(const DecoderConfig& config) {
  Windowed windows(config.layers);
  for (uint32_t layer = 0; layer < config.layers; ++layer) windows[layer] = config.window_of(layer);
  return windows;
}

GgufWriter gguf_of(const std::string& family, uint32_t layers = 2) {
  return llama_gguf()
      .set("general.architecture", family)
      .set(family + ".block_count", layers)
      .set(family + ".context_length", 128U)
      .set(family + ".embedding_length", 32U)
      .set(family + ".feed_forward_length", 3U)
      .set(family + ".attention.head_count", 2U)
      .set(family + ".attention.head_count_kv", 1U)
      .set(family + ".attention.key_length", 4U)
      .set(family + ".attention.layer_norm_rms_epsilon", 1e-5F);
}

class Families : public testing::Test {
 protected:
  Checkpoint open(const GgufWriter& writer) const {
    return open_checkpoint(folder_.write("tiny.gguf", writer.bytes()));
  }

  ScratchFolder folder_;
};

TEST_F(Families, ReadsThePublishedConfigurationsOfPhi3) {
  SUREFOOT_NEEDS_TEST_DATA();
  const auto published = [](const char* name) {
    const std::filesystem::path file = data_folder() / "onnx-genai" / name / "config.json";
    return parse_hf_config(read_json_file(file), file);
  };
  const DecoderConfig of_4k = published("phi3-mini-cpu-int4");
  EXPECT_EQ(windows_of(of_4k), Windowed(32, 2047));
  EXPECT_EQ(of_4k.rope.short_context, 0);
  EXPECT_EQ(of_4k.rope.magnitude, 1);

  const DecoderConfig of_128k = published("phi3-mini-directml-int4");
  EXPECT_EQ(of_128k.context, 131072);
  EXPECT_EQ(of_128k.rope.short_context, 4096);
  EXPECT_NEAR(of_128k.rope.magnitude, 1.190238, 1e-6);
  EXPECT_EQ(of_128k.rope.long_factors.size(), 48);
  EXPECT_GT(of_128k.rope.long_factors.back(), 10 * of_128k.rope.short_factors.back());
}

TEST_F(Families, Phi3HasThreeNamesForLongRopeAndMayTurnPartOfAHead) {
  for (const char* type : {"su", "yarn", "longrope"}) {
    const RopeConfig rope = config_of("phi3", formatted(R"("partial_rotary_factor": 0.5, "rope_scaling": {{"type": "{}",
        "short_factor": [2], "long_factor": [3], "attention_factor": 1.5}})",
                                                        type))
                                .rope;
    EXPECT_EQ(rope.dimensions, 2);
    EXPECT_EQ(rope.short_context, 4096);
    EXPECT_EQ(rope.magnitude, 1.5);
    EXPECT_EQ(rope.long_factors, std::vector<float>{3});
  }
}

// Published folders of Qwen2.5 state a window that they do not use.
TEST_F(Families, QwenHasAWindowOnlyOnRequestAndThenInItsLastLayers) {
  for (const std::string type : {"qwen2", "qwen3"}) {
    EXPECT_EQ(windows_of(config_of(type, R"("sliding_window": 8, "max_window_layers": 1)")), (Windowed{0, 0}));
    EXPECT_EQ(windows_of(config_of(type, R"("sliding_window": 8, "max_window_layers": 1, "use_sliding_window": true)")),
              (Windowed{0, 8}));
    const Checkpoint checkpoint = open(gguf_of(type).set(type + ".attention.sliding_window", 8U));
    EXPECT_EQ(checkpoint.family, type);
    EXPECT_EQ(checkpoint.config.sliding_window, 0);
    EXPECT_FALSE(checkpoint.config.rope.interleaved);
  }
}

TEST_F(Families, Gemma2HasItsWindowAndItsCapsByDefault) {
  for (const DecoderConfig& config :
       {config_of("gemma2", R"("num_hidden_layers": 3)"), open(gguf_of("gemma2", 3)).config}) {
    EXPECT_EQ(windows_of(config), (Windowed{4096, 0, 4096}));
    EXPECT_EQ(config.attention_cap, 50);
    EXPECT_EQ(config.logit_cap, 30);
    EXPECT_TRUE(config.tied_output);
    EXPECT_FALSE(config.local_rope);
  }
  EXPECT_EQ(config_of("gemma2", R"("final_logit_softcapping": null)").logit_cap, 0);
}

TEST_F(Families, GemmasLargestGgufFilesScaleAttentionByTheirWidth) {
  EXPECT_EQ(open(gguf_of("gemma2", 42)).config.attention_scale, 0);
  EXPECT_EQ(open(gguf_of("gemma2", 46)).config.attention_scale, 0.25);
  EXPECT_EQ(open(gguf_of("gemma3", 62)).config.attention_scale, 0.25);
}

TEST_F(Families, Gemma3WithAVisionTowerLeavesMostOfItsSettingsUnsaid) {
  const DecoderConfig config = config_from(R"({"model_type": "gemma3", "vision_config": {"hidden_size": 1152},
      "text_config": {"hidden_size": 2560, "intermediate_size": 10240, "num_hidden_layers": 7, "sliding_window": 1024,
                      "rope_scaling": {"factor": 8.0, "rope_type": "linear"}}})");
  EXPECT_EQ(windows_of(config), (Windowed{1024, 1024, 1024, 1024, 1024, 0, 1024}));
  EXPECT_EQ(std::tuple(config.heads, config.kv_heads, config.head_size), std::tuple(8U, 4U, 256U));
  EXPECT_EQ(std::pair(config.rope.theta, config.rope.linear_factor), std::pair(1e6F, 8.0F));
  ASSERT_TRUE(config.local_rope);
  EXPECT_EQ(std::pair(config.local_rope->theta, config.local_rope->linear_factor), std::pair(1e4F, 1.0F));

  const Family& gemma = family_named("gemma3", {});
  for (const std::string wrapper : {"model.", "language_model.model.", "model.language_model."}) {
    EXPECT_EQ(translate_hf_name(wrapper + "layers.3.post_attention_layernorm.weight", gemma),
              "blk.3.post_attention_norm.weight");
  }
  EXPECT_EQ(translate_hf_name("vision_tower.vision_model.post_layernorm.bias", gemma), std::nullopt);
  EXPECT_EQ(translate_hf_name("model.multi_modal_projector.mm_input_projection_weight", gemma), std::nullopt);
}

TEST_F(Families, NamesWhatIsWrongWithASetting) {
  const auto long_rope = [](std::string_view lists) {
    return formatted(R"("rope_scaling": {{"type": "longrope", {}}})", lists);
  };
  const struct {
    std::string type;
    std::string members;
    sf_status status;
    std::string words;
  } cases[] = {
      {"phi3small", R"("a": 1)", SF_ERROR_UNSUPPORTED, R"(runs "llama", "mistral", "phi3", "qwen2")"},
      {"phi3", long_rope(R"("short_factor": [1, 1])"), SF_ERROR_CORRUPT, "needs long_factor"},
      {"phi3", long_rope(R"("short_factor": [1, 1], "long_factor": [1])"), SF_ERROR_CORRUPT,
       "2 pairs of features, but has 1 long"},
      {"phi3", long_rope(R"("short_factor": [1, 0], "long_factor": [1, 1])"), SF_ERROR_CORRUPT, "each of short_factor"},
      {"phi3", long_rope(R"("short_factor": [1, 1], "long_factor": [1, "2"])"), SF_ERROR_CORRUPT,
       "each of long_factor"},
      {"phi3", R"("partial_rotary_factor": 1e30)", SF_ERROR_CORRUPT, "partial_rotary_factor is"},
      {"phi3", R"("partial_rotary_factor": 0.1)", SF_ERROR_CORRUPT, "rope turns 0"},
      {"qwen3", R"("rope_scaling": {"rope_type": "yarn", "factor": 4})", SF_ERROR_UNSUPPORTED, "rope scaling \"yarn\""},
      {"qwen3", R"("layer_types": ["full_attention", "linear_attention"])", SF_ERROR_UNSUPPORTED,
       "\"linear_attention\""},
      {"gemma2", R"("layer_types": ["full_attention"])", SF_ERROR_CORRUPT, "2 layers, but lists the types of 1"},
      {"gemma2", R"("hidden_activation": "gelu")", SF_ERROR_UNSUPPORTED, "hidden_activation \"gelu\""},
      {"gemma2", R"("attn_logit_softcapping": -1)", SF_ERROR_CORRUPT, "attn_logit_softcapping is -1"},
      {"gemma3_text", R"("sliding_window_pattern": 0)", SF_ERROR_CORRUPT, "sliding_window_pattern is 0"},
      {"gemma3_text", R"("use_bidirectional_attention": true)", SF_ERROR_UNSUPPORTED, "bidirectional"},
      {"gemma3_text", R"("rope_parameters": {"full_attention": 1})", SF_ERROR_CORRUPT, "full_attention must be"},
      {"gemma3", R"("text_config": [])", SF_ERROR_CORRUPT, "text_config must be"},
  };
  for (const auto& bad : cases) {
    expect_refusal(bad.status, {bad.words, "config.json: "}, [&] { config_of(bad.type, bad.members); });
  }
}

TEST_F(Families, KeepTheirPromisesUnderMutationOfTheConfig) {
  for (const std::string original :
       {R"({"model_type":"phi3","hidden_size":128,"vocab_size":10,"intermediate_size":96,"num_attention_heads":16,
            "num_hidden_layers":2,"partial_rotary_factor":0.500,"rope_scaling":{"type":"su","short_factor":[1.00,1.00],
            "long_factor":[2.00,3.00]}})",
        R"({"model_type":"gemma3","text_config":{"num_hidden_layers":1,"layer_types":["full_attention"],"head_dim":128,
            "rope_parameters":{"full_attention":{"rope_theta":100000}}}})"}) {
    read_mutations(original, [](const std::string& text) {
      const DecoderConfig config = config_from(text);
      EXPECT_TRUE(config.global_layers.empty() || config.global_layers.size() == config.layers);
      EXPECT_TRUE(config.rope.short_context == 0 || 2 * config.rope.long_factors.size() == config.rope.dimensions);
    });
  }
}

TEST_F(Families, JoinedTensorsAreCutByRows) {
  const auto with = [](GgufWriter writer, const char* name, std::vector<uint64_t> shape) {
    std::vector<float> counting(shape.size() == 1 ? shape[0] : shape[0] * shape[1]);
    std::iota(counting.begin(), counting.end(), 0.0F);
    return writer.add_tensor(name, std::move(shape), counting);
  };
  const GgufWriter joined = with(gguf_of("phi3"), "blk.1.attn_qkv.weight", {16, 32});
  const auto tensors = open(with(with(joined, "blk.1.attn_qkv.bias", {16}), "blk.0.ffn_up.weight", {6, 32})).tensors;
  EXPECT_EQ(tensors.size(), 2 + 3 + 3 + 2);
  EXPECT_EQ(tensors.at("blk.1.attn_q.weight").shape, (std::vector<uint64_t>{8, 32}));
  EXPECT_EQ(first_weight(tensors.at("blk.1.attn_k.weight")), 8 * 32);
  EXPECT_EQ(first_weight(tensors.at("blk.1.attn_v.bias")), 12);
  EXPECT_EQ(first_weight(tensors.at("blk.0.ffn_gate.weight")), 0);
  EXPECT_EQ(first_weight(tensors.at("blk.0.ffn_up.weight")), 3 * 32);

  expect_refusal(SF_ERROR_CORRUPT, {"blk.0.attn_qkv.weight", "the 16 rows"},
                 [&] { open(with(joined, "blk.0.attn_qkv.weight", {15, 32})); });
  expect_refusal(SF_ERROR_CORRUPT, {"hold the same weight"},
                 [&] { open(with(joined, "blk.1.attn_k.weight", {4, 32})); });
}

}  // namespace
}  // namespace surefoot::test
