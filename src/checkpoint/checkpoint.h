// A model as its files describe it, whatever their container. Opening one loads no weights.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checkpoint/vocabulary.h"
#include "quant/format.h"
#include "surefoot/plugin.h"

namespace surefoot {

struct FileRange {
  std::filesystem::path file;  // Absolute, or empty where there is none.
  uint64_t offset = 0;
};

// Ranges of files, as in sfp_weight. They are known to lie inside their files, and rows to be whole blocks.
struct Tensor {
  Format format = Format::kF32;
  std::vector<uint64_t> shape;  // Outermost first: a matrix is {outputs, inputs}.
  std::filesystem::path file;   // Absolute.
  uint64_t offset = 0;
  std::string stored_name;  // The file's own name for it, for messages.
  sfp_layout layout{};
  FileRange scales;
  FileRange zero_points;
  bool prefers_8_bits = false;  // A float embedding in a quantised model, of which it would be a large share.
};

struct RopeConfig {
  // Llama 3.1's stretching of the long wavelengths. GGUF files hold its outcome as "rope_freqs.weight" instead.
  struct Llama3Scaling {
    float factor = 1;
    float low_frequency_factor = 1;
    float high_frequency_factor = 4;
    uint32_t original_context = 0;
  };

  float theta = 10000;
  uint32_t dimensions = 0;   // How many of each head's features turn. Even, and at most the head's size.
  bool interleaved = false;  // Feature 2i pairs with 2i+1 (GGUF's Llama), and not i with i + dimensions/2.
  float linear_factor = 1;   // Positions are divided by this.
  std::optional<Llama3Scaling> llama3;
  float magnitude = 1;  // Multiplies the features that turn.

  // Long rope: a sequence of more than this many tokens has other frequencies, at all of its positions. 0 is never.
  uint32_t short_context = 0;
  // What divides each pair's frequency up to that length, and past it. GGUF files hold them as tensors instead.
  std::vector<float> short_factors;
  std::vector<float> long_factors;

  // From files that hold only the outcome: each pair's radians for a position, in place of theta and all the factors.
  std::vector<float> frequencies;
  std::vector<float> long_frequencies;
};

// Each count is above zero and within the stated limits, and `kv_heads` divides `heads`.
struct DecoderConfig {
  uint32_t layers = 0;
  uint32_t width = 0;
  uint32_t feed_forward = 0;
  uint32_t heads = 0;
  uint32_t kv_heads = 0;
  uint32_t head_size = 0;
  uint32_t vocabulary = 0;      // Rows of the embedding, which may be more than the tokenizer has tokens.
  uint32_t context = 0;         // The length that it was trained for.
  uint32_t sliding_window = 0;  // A token sees this many, itself included. 0 is all.
  float norm_epsilon = 0;
  bool tied_output = false;  // The embedding serves as "output.weight" too.
  RopeConfig rope;

  std::vector<bool> global_layers;       // Those that see all in spite of the window. Empty is none.
  std::optional<RopeConfig> local_rope;  // Of the layers with a window, where it is not `rope`.
  float attention_scale = 0;             // Multiplies the scores. 0 is 1 / sqrt(head_size).
  float attention_cap = 0;               // A scaled score s becomes cap * tanh(s / cap). 0 is no cap.
  float logit_cap = 0;                   // Likewise.
  float embedding_scale = 1;
  float gain_offset = 0;  // Added to the stored gains of every norm. Gemma's safetensors hold them less 1.

  [[nodiscard]] uint32_t window_of(uint32_t layer) const {
    return layer < global_layers.size() && global_layers[layer] ? 0 : sliding_window;
  }
};

// Whisper's special tokens, which follow its text tokens in this order.
struct SpeechTokens {
  static constexpr Token kTimestamps = 1501;  // One for each 20 ms of a window, and one for its end.

  Token end = 0;
  Token languages = 0;  // How many there are.

  [[nodiscard]] Token start() const { return end + 1; }
  [[nodiscard]] Token language(Token index) const { return end + 2 + index; }
  [[nodiscard]] Token translate() const { return language(languages); }
  [[nodiscard]] Token transcribe() const { return translate() + 1; }
  [[nodiscard]] Token previous() const { return translate() + 3; }
  [[nodiscard]] Token no_speech() const { return translate() + 4; }
  [[nodiscard]] Token no_timestamps() const { return translate() + 5; }
  [[nodiscard]] Token first_timestamp() const { return translate() + 6; }
};

// What Whisper has besides its decoder. The encoder has the decoder's width and heads.
struct SpeechConfig {
  static constexpr uint32_t kFrames = 1500;

  uint32_t mels = 0;
  uint32_t layers = 0;
  uint32_t feed_forward = 0;
  bool multilingual = false;
  SpeechTokens tokens;
  // The heads of the decoder whose attention follows the time of the words, each as layer * heads + head, in order.
  std::vector<uint32_t> alignment_heads;
};

// What the model's makers recommend, where the files say.
struct SamplingDefaults {
  std::optional<float> temperature;
  std::optional<int32_t> top_k;
  std::optional<float> top_p;
  std::optional<float> min_p;
  std::optional<float> repetition_penalty;
};

struct Checkpoint {
  std::string name;
  std::string family;  // As GGUF names architectures, so that "llama" covers Mistral and SmolLM2; or "whisper".
  DecoderConfig config;
  std::optional<SpeechConfig> speech;
  // Under GGUF's names, such as "blk.0.attn_q.weight", or for Whisper under OpenAI's. A convolution is a matrix.
  std::map<std::string, Tensor, std::less<>> tensors;
  Vocabulary vocabulary;
  SamplingDefaults sampling;
  std::optional<uint32_t> default_context;  // Where its makers ask for less than it was trained for.
};

// `path` is a GGUF file (any part of a split one), a file of whisper.cpp's, a Hugging Face or ONNX Runtime GenAI
// folder, or a model's file in such a folder.
Checkpoint open_checkpoint(const std::filesystem::path& path);

// The vocabulary alone, of any architecture. A GGUF file without tensors will do, and so will a tokenizer.json.
Vocabulary open_vocabulary(const std::filesystem::path& path);

// The JSON that sf_inspect returns. It also describes files whose architecture or formats cannot be run.
std::string describe_checkpoint(const std::filesystem::path& path);

}  // namespace surefoot
