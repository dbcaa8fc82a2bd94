#include "models/whisper.h"

#include <cmath>

#include "base/formatted.h"

namespace surefoot {
namespace {

// Layers are numbered through the encoder and on through the decoder.
struct Whisper {
  const DecoderConfig& config;
  const SpeechConfig& speech;
  Weights& weights;
  Network& network;
  Graph& graph = network.graph;
  Encoder& encoder = network.encoder.emplace();
  float scale = 1 / std::sqrt(static_cast<float>(config.head_size));
  std::string ops;      // What the names of the ops in hand start with.
  std::string tensors;  // And those of their tensors.

  ValueId norm(const char* name, const std::string& tensor, ValueId x) {
    const WeightId gains = weights.vector(tensors + tensor + ".weight", config.width);
    const WeightId bias = weights.vector(tensors + tensor + ".bias", config.width);
    return graph.layer_norm(ops + name, x, config.norm_epsilon, gains, bias);
  }

  ValueId project(const char* name, const std::string& tensor, ValueId x, ValueId residual = {}) {
    const WeightId matrix = weights.matrix(tensors + tensor + ".weight", config.width, graph.op(x).columns);
    const WeightId bias =
        tensor.ends_with("key") ? WeightId() : weights.vector(tensors + tensor + ".bias", config.width);
    return graph.linear(ops + name, x, matrix, bias, residual);
  }

  ValueId expand(const char* name, const std::string& tensor, ValueId x, uint32_t outputs) {
    const WeightId matrix = weights.matrix(tensors + tensor + ".weight", outputs, graph.op(x).columns);
    return graph.gelu_linear(ops + name, x, matrix, weights.vector(tensors + tensor + ".bias", outputs));
  }

  ValueId attend_to_itself(ValueId x, uint32_t cache) {
    const ValueId normed = norm("attn_norm", "attn_ln", x);
    const ValueId queries = project("attn_q", "attn.query", normed);
    const ValueId keys = project("attn_k", "attn.key", normed);
    graph.kv_write(ops + "kv_write", keys, project("attn_v", "attn.value", normed), cache);
    const ValueId attended = graph.op(x).rows == SFP_ROW_PER_FRAME
                                 ? graph.attention_over_frames(ops + "attention", queries, cache, scale)
                                 : graph.attention(ops + "attention", queries, cache, scale, 0);
    return project("attn_output", "attn.out", attended, x);
  }

  // The frames lie in the same layer of the cache as the tokens, in pages of their own.
  ValueId attend_to_frames(ValueId x, uint32_t cache, uint32_t layer) {
    const ValueId queries = project("cross_q", "cross_attn.query", norm("cross_norm", "cross_attn_ln", x));
    const ValueId keys = project("cross_k", "cross_attn.key", encoder.output);
    graph.kv_write(ops + "cross_kv_write", keys, project("cross_v", "cross_attn.value", encoder.output), cache);

    Encoder::Alignment alignment{queries, keys};
    for (const uint32_t head : speech.alignment_heads) {
      if (head / config.heads == layer) alignment.heads.push_back(head % config.heads);
    }
    if (!alignment.heads.empty()) {
      graph.keep(queries);
      graph.keep(keys);
      encoder.alignments.push_back(std::move(alignment));
    }
    const ValueId attended = graph.attention_over_frames(ops + "cross_attention", queries, cache, scale);
    return project("cross_output", "cross_attn.out", attended, x);
  }

  ValueId feed_forward(ValueId x, uint32_t width) {
    return project("ffn_down", "mlp.2", expand("ffn_up", "mlp.0", norm("ffn_norm", "mlp_ln", x), width), x);
  }

  ValueId convolve() {
    encoder.inputs[0] = graph.input("mel_even", 3 * speech.mels, SFP_ROW_PER_FRAME);
    encoder.inputs[1] = graph.input("mel_odd", 3 * speech.mels, SFP_ROW_PER_FRAME);
    const WeightId matrix = weights.matrix("encoder.conv1.weight", config.width, uint64_t{3} * speech.mels);
    const WeightId bias = weights.vector("encoder.conv1.bias", config.width);
    const ValueId even = graph.gelu_linear("conv1_even", encoder.inputs[0], matrix, bias);
    const ValueId odd = graph.gelu_linear("conv1_odd", encoder.inputs[1], matrix, bias);
    const ValueId x = expand("conv2", "encoder.conv2", graph.taps("conv2_taps", even, odd), config.width);
    return graph.position("audio_position", x,
                          weights.table("encoder.positional_embedding", encoder.frames, config.width));
  }

  void encode() {
    encoder.frames = SpeechConfig::kFrames;
    encoder.layers = speech.layers;
    network.mark_layer();
    ValueId x = convolve();
    // A layer's keys and values are of no use to the next, so all share one layer of the cache.
    const uint32_t cache = graph.add_cache_layer(config.heads, config.head_size, Format::kF16);
    for (uint32_t layer = 0; layer < speech.layers; ++layer) {
      if (layer > 0) network.mark_layer();
      ops = formatted("blk.{}.audio_", layer);
      tensors = formatted("encoder.blocks.{}.", layer);
      x = feed_forward(attend_to_itself(x, cache), speech.feed_forward);
    }
    ops = tensors = "";
    encoder.output = norm("audio_norm", "encoder.ln_post", x);
  }

  ValueId decode() {
    network.mark_layer();
    const WeightId embedding = weights.token_matrix("decoder.token_embedding.weight", config.vocabulary, config.width);
    ValueId x = graph.embed("token_embd", embedding);
    x = graph.position("position", x, weights.table("decoder.positional_embedding", config.context, config.width));
    for (uint32_t layer = 0; layer < config.layers; ++layer) {
      if (layer > 0) network.mark_layer();
      ops = formatted("blk.{}.", speech.layers + layer);
      tensors = formatted("decoder.blocks.{}.", layer);
      const uint32_t cache = graph.add_cache_layer(config.heads, config.head_size, Format::kF16);
      x = feed_forward(attend_to_frames(attend_to_itself(x, cache), cache, layer), config.feed_forward);
    }
    network.mark_layer();
    ops = tensors = "";
    x = norm("output_norm", "decoder.ln", graph.select("select", x));
    weights.ignore("proj_out.weight");  // A copy of the embedding.
    return graph.linear("output", x, embedding);
  }
};

}  // namespace

void build_whisper(const DecoderConfig& config, const SpeechConfig& speech, Weights& weights, Network& network) {
  Whisper whisper{config, speech, weights, network};
  whisper.encode();
  network.logits = whisper.decode();
  network.context = SpeechConfig::kFrames + (3 * config.context);  // A prompt, and a few beams that share it.
}

}  // namespace surefoot
