#include "models/decoder.h"

#include "base/error.h"
#include "models/llama.h"

namespace surefoot {

Decoder build_decoder(const Checkpoint& checkpoint, std::optional<Format> quantize) {
  if (checkpoint.family != "llama") {
    fail(SF_ERROR_UNSUPPORTED, "the architecture \"{}\" is not supported", checkpoint.family);
  }
  Decoder decoder;
  Weights weights(checkpoint, decoder.graph, quantize);
  decoder.context = checkpoint.config.context;
  build_llama(checkpoint.config, weights, decoder);
  decoder.graph.keep(decoder.logits);
  weights.require_all_taken();
  return decoder;
}

}  // namespace surefoot
