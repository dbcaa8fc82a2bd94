#include "models/network.h"

#include "base/error.h"
#include "models/families.h"
#include "models/whisper.h"

namespace surefoot {
namespace {

using ForwardPass = void (*)(Decoder&);

ForwardPass forward_pass_of(std::string_view family) {
  constexpr std::pair<std::string_view, ForwardPass> kPasses[] = {{"llama", build_llama},   {"phi3", build_llama},
                                                                  {"qwen2", build_llama},   {"qwen3", build_qwen3},
                                                                  {"gemma2", build_gemma2}, {"gemma3", build_gemma3}};
  for (const auto& [name, pass] : kPasses) {
    if (name == family) return pass;
  }
  fail(SF_ERROR_UNSUPPORTED, "the architecture \"{}\" is not supported", family);
}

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

Network build_network(const Checkpoint& checkpoint, const Conversion& conversion, Format kv_cache) {
  require_cache_fits(checkpoint, kv_cache);
  Network network;
  network.kv_cache = kv_cache;
  Weights weights(checkpoint, network.graph, conversion.format_for(checkpoint), conversion.is_chosen);
  if (checkpoint.speech) {
    build_whisper(checkpoint.config, *checkpoint.speech, weights, network);
  } else {
    Decoder decoder(checkpoint.config, weights, network);
    forward_pass_of(checkpoint.family)(decoder);
  }
  network.graph.keep(network.logits);
  weights.require_all_taken();
  return network;
}

}  // namespace surefoot
