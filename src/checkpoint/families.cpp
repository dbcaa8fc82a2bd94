#include "checkpoint/families.h"

#include <string>

#include "checkpoint/bad_file.h"

namespace surefoot {
namespace {

// Where several have one name, GGUF's is the first.
constexpr Family kFamilies[] = {
    {.name = "llama",
     .model_type = "llama",
     .defaults = R"({"max_position_embeddings": 2048})",
     .gguf_interleaves = true},
    {.name = "llama",
     .model_type = "mistral",
     .defaults = R"({"max_position_embeddings": 131072, "num_key_value_heads": 8, "sliding_window": 4096})",
     .windows = Windows::kAll},
    {.name = "phi3",
     .model_type = "phi3",
     .defaults = R"({"max_position_embeddings": 4096, "original_max_position_embeddings": 4096, "rms_norm_eps": 1e-5})",
     .windows = Windows::kAll,
     .has_partial_rope = true},
    {.name = "qwen2",
     .model_type = "qwen2",
     .defaults = R"({"max_position_embeddings": 32768, "num_key_value_heads": 32, "sliding_window": 4096,
                     "max_window_layers": 28})",
     .windows = Windows::kOnRequest},
    {.name = "qwen3",
     .model_type = "qwen3",
     .defaults = R"({"max_position_embeddings": 32768, "num_key_value_heads": 32, "sliding_window": 4096,
                     "max_window_layers": 28, "head_dim": 128})",
     .windows = Windows::kOnRequest},
    {.name = "gemma2",
     .model_type = "gemma2",
     .defaults = R"({"max_position_embeddings": 8192, "num_key_value_heads": 4, "sliding_window": 4096, "head_dim": 256,
                     "query_pre_attn_scalar": 256, "tie_word_embeddings": true, "attn_logit_softcapping": 50,
                     "final_logit_softcapping": 30})",
     .windows = Windows::kPeriodic,
     .window_period = 2,
     .is_gemma = true,
     .caps_attention = true,
     .layers_scaled_by_width = 46},
    // The folders of its larger models leave out even the sizes that equal these.
    {.name = "gemma3",
     .model_type = "gemma3_text",
     .defaults = R"({"max_position_embeddings": 131072, "num_key_value_heads": 4, "sliding_window": 4096,
                     "head_dim": 256, "query_pre_attn_scalar": 256, "tie_word_embeddings": true, "rope_theta": 1e6,
                     "vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26,
                     "num_attention_heads": 8})",
     .windows = Windows::kPeriodic,
     .window_period = 6,
     .has_local_rope = true,
     .is_gemma = true,
     .layers_scaled_by_width = 62}};

const Family& find_family(std::string_view Family::* key, std::string_view value, std::string_view others,
                          const std::filesystem::path& file) {
  std::string known;
  for (const Family& family : kFamilies) {
    if (family.*key == value) return family;
    const std::string listed = in_quotes(family.*key);
    if (!known.ends_with(listed)) known += (known.empty() ? "" : ", ") + listed;
  }
  refuse(SF_ERROR_UNSUPPORTED, file, "architecture {} is not supported; Surefoot runs {}{}", in_quotes(value), known,
         others);
}

}  // namespace

const Family& family_named(std::string_view architecture, const std::filesystem::path& file) {
  return find_family(&Family::name, architecture, "", file);
}

const Family& family_of_type(std::string_view model_type, const std::filesystem::path& file) {
  return find_family(&Family::model_type, model_type, R"(, "gemma3" and "whisper")", file);
}

std::vector<bool> last_of_every(uint32_t period, uint32_t layers) {
  std::vector<bool> last(layers);
  for (uint32_t layer = 0; layer < layers; ++layer) last[layer] = (layer + 1) % period == 0;
  return last;
}

}  // namespace surefoot
