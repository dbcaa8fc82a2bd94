#include "checkpoint/hf_tensor_names.h"

#include <span>
#include <utility>

#include "base/formatted.h"

namespace surefoot {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

constexpr Renaming kOuterModules[] = {{"embed_tokens", "token_embd"}, {"norm", "output_norm"}, {"lm_head", "output"}};

constexpr Renaming kLayerModules[] = {{".input_layernorm", ".attn_norm"},
                                      {".self_attn.q_proj", ".attn_q"},
                                      {".self_attn.k_proj", ".attn_k"},
                                      {".self_attn.v_proj", ".attn_v"},
                                      {".self_attn.qkv_proj", ".attn_qkv"},
                                      {".self_attn.q_norm", ".attn_q_norm"},
                                      {".self_attn.k_norm", ".attn_k_norm"},
                                      {".self_attn.o_proj", ".attn_output"},
                                      {".post_attention_layernorm", ".ffn_norm"},
                                      {".mlp.gate_proj", ".ffn_gate"},
                                      {".mlp.up_proj", ".ffn_up"},
                                      {".mlp.gate_up_proj", ".ffn_up"},
                                      {".mlp.down_proj", ".ffn_down"}};

constexpr Renaming kGemmaNorms[] = {{".post_attention_layernorm", ".post_attention_norm"},
                                    {".pre_feedforward_layernorm", ".ffn_norm"},
                                    {".post_feedforward_layernorm", ".post_ffw_norm"}};

std::optional<std::string_view> renamed(std::span<const Renaming> renamings, std::string_view module) {
  for (const auto& [theirs, ours] : renamings) {
    if (module == theirs) return ours;
  }
  return std::nullopt;
}

// Beside a vision tower, transformers 4 wraps the language model as "language_model.model." and 5 the other way round.
std::string_view without_wrappers(std::string_view module) {
  for (const std::string_view wrapper : {"model.", "language_model.", "model."}) {
    if (module.starts_with(wrapper)) module.remove_prefix(wrapper.size());
  }
  return module;
}

}  // namespace

std::optional<std::string> translate_hf_name(std::string_view name, const Family& family) {
  if (name.ends_with(".rotary_emb.inv_freq")) return std::nullopt;  // transformers computes it anew too.
  const std::string_view path = name.substr(0, name.rfind('.'));
  const std::string_view parameter = name.substr(path.size());
  const std::string_view module = without_wrappers(path);
  if (module.starts_with("vision_tower") || module.starts_with("multi_modal_projector")) return std::nullopt;
  if (const auto ours = renamed(kOuterModules, module)) return formatted("{}{}", *ours, parameter);
  if (constexpr std::string_view kLayers = "layers."; module.starts_with(kLayers)) {
    const std::string_view rest = module.substr(kLayers.size());
    const std::string_view layer = rest.substr(0, rest.find('.'));
    const std::string_view part = rest.substr(layer.size());
    std::optional<std::string_view> ours = family.is_gemma ? renamed(kGemmaNorms, part) : std::nullopt;
    if (!ours) ours = renamed(kLayerModules, part);
    if (ours) return formatted("blk.{}{}{}", layer, *ours, parameter);
  }
  return std::string(name);
}

}  // namespace surefoot
