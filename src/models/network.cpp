#include "models/network.h"

#include "base/error.h"
#include "models/llama.h"
#include "models/whisper.h"

namespace surefoot {

// Whisper is published in floats, and transcribes as well in 8 bits, at twice the speed or more.
std::optional<Format> Conversion::format_for(const Checkpoint& checkpoint) const {
  return is_chosen || !checkpoint.speech ? format : Format::kQ8_0;
}

Network build_network(const Checkpoint& checkpoint, std::optional<Format> quantize) {
  Network network;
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
