#include "models/network.h"

#include "base/error.h"
#include "models/llama.h"
#include "models/whisper.h"

namespace surefoot {
namespace {

void require_cache_fits(const Checkpoint& checkpoint, Format kv_cache) {
  if (kv_cache == Format::kF16) return;
  const auto& format = info(kv_cache);
  if (checkpoint.speech) {
    fail(SF_ERROR_UNSUPPORTED, "a KV cache in {} is for language models; keep Whisper's in f16", format.name);
  }
  if (checkpoint.config.head_size % format.block_weights != 0) {
    fail(SF_ERROR_UNSUPPORTED,
         "a KV cache in {} needs heads of a multiple of {} features, and this model's have {}; keep it in f16",
         format.name, format.block_weights, checkpoint.config.head_size);
  }
}

}  // namespace

// Whisper is published in floats, and transcribes as well in 8 bits, at twice the speed or more.
std::optional<Format> Conversion::format_for(const Checkpoint& checkpoint) const {
  return is_chosen || !checkpoint.speech ? format : Format::kQ8_0;
}

Network build_network(const Checkpoint& checkpoint, std::optional<Format> quantize, Format kv_cache) {
  require_cache_fits(checkpoint, kv_cache);
  Network network;
  network.kv_cache = kv_cache;
  Weights weights(checkpoint, network.graph, quantize);
  if (checkpoint.speech) {
    build_whisper(checkpoint.config, *checkpoint.speech, weights, network);
  } else if (checkpoint.family == "llama") {
    build_llama(checkpoint.config, weights, network);
  } else {
    fail(SF_ERROR_UNSUPPORTED, "the architecture \"{}\" is not supported", checkpoint.family);
  }
  network.graph.keep(network.logits);
  weights.require_all_taken();
  return network;
}

}  // namespace surefoot
