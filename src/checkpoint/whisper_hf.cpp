#include "checkpoint/whisper_hf.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/file_system.h"
#include "checkpoint/bad_file.h"
#include "checkpoint/hf_config.h"
#include "checkpoint/hf_vocabulary.h"
#include "checkpoint/json_file.h"
#include "checkpoint/vocabulary_builder.h"
#include "checkpoint/whisper_config.h"
#include "checkpoint/whisper_vocabulary.h"

namespace surefoot {
namespace {

SpeechTokens special_tokens_of(const Vocabulary& vocabulary, const std::filesystem::path& file) {
  const auto id_of = [&](std::string_view piece) {
    const auto found = std::ranges::find(vocabulary.pieces, piece);
    if (found == vocabulary.pieces.end()) refuse(SF_ERROR_CORRUPT, file, "Whisper's token {} is missing", piece);
    return static_cast<Token>(found - vocabulary.pieces.begin());
  };
  SpeechTokens tokens{.end = id_of("<|startoftranscript|>") - 1};
  tokens.languages = id_of("<|translate|>") - tokens.language(0);
  if (id_of("<|notimestamps|>") != tokens.no_timestamps()) {
    refuse(SF_ERROR_UNSUPPORTED, file, "the special tokens are not in Whisper's order");
  }
  return tokens;
}

// vocab.json gives each text token its id, and may list the first special one.
Vocabulary read_bare_vocabulary(const std::filesystem::path& file, const SpeechTokens& special) {
  const nlohmann::json ids = read_json_file(file);
  std::vector<std::string> pieces(special.end + 1);
  for (const auto& [piece, id] : ids.items()) {
    if (!id.is_number_unsigned() || id >= pieces.size() || !pieces[id.get<size_t>()].empty()) {
      refuse(SF_ERROR_CORRUPT, file, "the id of token {} is not one of its own from 0 to {}", in_quotes(piece),
             special.end);
    }
    check_piece(piece, file);
    pieces[id.get<size_t>()] = piece;
  }
  if (std::ssize(ids) < special.end) {
    refuse(SF_ERROR_CORRUPT, file, "it has {} tokens, but vocab_size in config.json calls for {}", ids.size(),
           special.end);
  }
  return whisper_vocabulary(std::move(pieces), special, file);
}

std::vector<uint32_t> listed_alignment_heads(const std::filesystem::path& file, uint32_t heads) {
  std::vector<uint32_t> listed;
  if (!is_named(file)) return listed;
  for (const nlohmann::json& pair : read_json_file(file).value("alignment_heads", nlohmann::json())) {
    const auto is_below = [&](size_t i, uint32_t end) { return pair[i].is_number_unsigned() && pair[i] < end; };
    if (!pair.is_array() || pair.size() != 2 || !is_below(0, kMaxLayers) || !is_below(1, heads)) {
      refuse(SF_ERROR_CORRUPT, file, "alignment_heads must be pairs of a layer and one of its {} heads", heads);
    }
    listed.push_back((pair[0].get<uint32_t>() * heads) + pair[1].get<uint32_t>());
  }
  return listed;
}

}  // namespace

void read_hf_whisper(const nlohmann::json& object, const std::filesystem::path& folder, Checkpoint& checkpoint) {
  const std::filesystem::path file = folder / "config.json";
  refuse_hf_quantization(object, file);
  if (object.value("activation_function", nlohmann::json("gelu")) != "gelu") {
    refuse(SF_ERROR_UNSUPPORTED, file, "an activation_function other than \"gelu\" is not supported");
  }
  if (object.value("tie_word_embeddings", nlohmann::json()) == false) {
    refuse(SF_ERROR_UNSUPPORTED, file,
           "a Whisper whose output matrix is not its embedding (tie_word_embeddings) is not supported");
  }
  const Settings settings = settings_of(object, file);
  DecoderConfig& decoder = checkpoint.config;
  decoder.layers = settings.count("decoder_layers", kMaxLayers);
  decoder.width = settings.count("d_model", kMaxWidth / 4);
  decoder.feed_forward = settings.count("decoder_ffn_dim", kMaxWidth);
  decoder.heads = settings.count("decoder_attention_heads", kMaxHeads);
  decoder.vocabulary = settings.count("vocab_size", kMaxVocabularyTokens);
  decoder.context = settings.count("max_target_positions", kMaxContext, 448);
  settings.require("encoder_attention_heads", decoder.heads, "an encoder with other heads than the decoder's");
  settings.require("max_source_positions", SpeechConfig::kFrames, "a window of other than 30 seconds");

  SpeechConfig& speech = checkpoint.speech.emplace();
  speech.mels = settings.count("num_mel_bins", kMaxMels, 80);
  speech.layers = settings.count("encoder_layers", kMaxLayers);
  speech.feed_forward = settings.count("encoder_ffn_dim", kMaxWidth);
  speech.alignment_heads = listed_alignment_heads(folder / "generation_config.json", decoder.heads);

  // Many tuned models are published so.
  const bool is_bare = !is_named(folder / "tokenizer.json") && is_named(folder / "vocab.json");
  if (!is_bare) checkpoint.vocabulary = read_hf_vocabulary(folder);
  speech.tokens = is_bare ? special_tokens_ending(decoder.vocabulary)
                          : special_tokens_of(checkpoint.vocabulary, folder / "tokenizer.json");
  complete_whisper_config(decoder, speech, file);
  if (is_bare) checkpoint.vocabulary = read_bare_vocabulary(folder / "vocab.json", speech.tokens);
}

std::string translate_hf_whisper_name(std::string_view name) {
  constexpr auto kParts = std::to_array<std::pair<std::string_view, std::string_view>>({
      {".layers.", ".blocks."},
      {".self_attn_layer_norm.", ".attn_ln."},
      {".encoder_attn_layer_norm.", ".cross_attn_ln."},
      {".final_layer_norm.", ".mlp_ln."},
      {".self_attn.", ".attn."},
      {".encoder_attn.", ".cross_attn."},
      {".q_proj.", ".query."},
      {".k_proj.", ".key."},
      {".v_proj.", ".value."},
      {".out_proj.", ".out."},
      {".fc1.", ".mlp.0."},
      {".fc2.", ".mlp.2."},
      {".embed_positions.weight", ".positional_embedding"},
      {".embed_tokens.", ".token_embedding."},
      {"encoder.layer_norm.", "encoder.ln_post."},
      {"decoder.layer_norm.", "decoder.ln."},
  });
  constexpr std::string_view kOuter = "model.";
  std::string translated(name.substr(name.starts_with(kOuter) ? kOuter.size() : 0));
  for (const auto& [theirs, ours] : kParts) {
    if (const size_t at = translated.find(theirs); at != std::string::npos) translated.replace(at, theirs.size(), ours);
  }
  return translated;
}

}  // namespace surefoot
