// Llama 2 and 3, Mistral and SmolLM2. Also Qwen2 and 2.5, which add biases, and Phi-3, 3.5 and 4, which join their
// matrices in the file and have ropes of their own.

#include "models/families.h"

namespace surefoot {

void build_llama(Decoder& model) {
  ValueId x = model.embed();
  while (model.next_layer()) {
    const ValueId attended = model.attend(model.heads(model.norm("attn_norm", x)));
    x = model.project("attn_output", attended, model.wanted_rows(x));
    x = model.project("ffn_down", model.expand(model.norm("ffn_norm", x), SFP_GATING_SILU), x);
  }
  model.output(model.norm("output_norm", x));
}

}  // namespace surefoot
