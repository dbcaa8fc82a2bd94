// Gemma 2 and 3, which norm each half of a layer both before and after. Gemma 2 caps attention's scores, and Gemma 3
// norms the heads instead.

#include "models/families.h"

namespace surefoot {
namespace {

void build_gemma(Decoder& model, bool norms_heads) {
  ValueId x = model.embed();
  while (model.next_layer()) {
    const Decoder::Heads heads = model.heads(model.norm("attn_norm", x));
    const ValueId attended = model.attend(norms_heads ? model.normed(heads) : heads);
    x = model.wanted_rows(x);
    x = model.norm("post_attention_norm", model.project("attn_output", attended), x);
    const ValueId expanded = model.expand(model.norm("ffn_norm", x), SFP_GATING_TANH_GELU);
    x = model.norm("post_ffw_norm", model.project("ffn_down", expanded), x);
  }
  model.output(model.norm("output_norm", x));
}

}  // namespace

void build_gemma2(Decoder& model) { build_gemma(model, /*norms_heads=*/false); }

void build_gemma3(Decoder& model) { build_gemma(model, /*norms_heads=*/true); }

}  // namespace surefoot
