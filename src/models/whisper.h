// Whisper: two convolutions and a stack of layers that hear 30 seconds, and a decoder that attends to their result.
#pragma once

#include "models/network.h"
#include "models/weights.h"

namespace surefoot {

// Adds both passes to the network's graph, and marks its layers, its encoder and its logits.
void build_whisper(const DecoderConfig& config, const SpeechConfig& speech, Weights& weights, Network& network);

}  // namespace surefoot
