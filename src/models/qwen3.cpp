// Qwen3, which norms each head of its queries and keys before it turns them.

#include "models/families.h"

namespace surefoot {

void build_qwen3(Decoder& model) {
  ValueId x = model.embed();
  while (model.next_layer()) {
    const ValueId attended = model.attend(model.normed(model.heads(model.norm("attn_norm", x))));
    x = model.project("attn_output", attended, model.wanted_rows(x));
    x = model.project("ffn_down", model.expand(model.norm("ffn_norm", x), SFP_GATING_SILU), x);
  }
  model.output(model.norm("output_norm", x));
}

}  // namespace surefoot
