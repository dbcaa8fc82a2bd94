// synth_model SHAPE FORMAT FILE [LAYERS]
//
// Writes a GGUF file, or for Whisper a ggml one, with a real model's shapes and random weights. It is good for
// measuring speed and for comparing devices, and writes no sense. The same arguments give the same file.

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstring>
#include <fstream>
#include <iostream>

#include "random_weights.h"
#include "synth_whisper.h"

namespace surefoot::synthetic {
namespace {

struct Shape {
  std::string_view name;
  uint32_t width, layers, feed_forward, heads, kv_heads, vocabulary, context;
  bool tied_output;
  uint32_t mels = 0;  // Whisper's, which has as many layers again in its encoder.
};

constexpr std::array kShapes = {
    Shape{"llama2-7b", 4096, 32, 11008, 32, 32, 32000, 4096, false},
    Shape{"phi3-mini", 3072, 32, 8192, 32, 32, 32064, 4096, false},
    Shape{"llama3.2-1b", 2048, 16, 8192, 32, 8, 128256, 131072, true},
    Shape{"smollm2-135m", 576, 30, 1536, 9, 3, 49152, 8192, true},
    Shape{"tiny", 256, 2, 512, 4, 2, 512, 8192, false},
    Shape{"whisper-base", 512, 6, 2048, 8, 8, 51865, 448, true, 80},
    Shape{"whisper-small", 768, 12, 3072, 12, 12, 51865, 448, true, 80},
    Shape{"whisper-medium", 1024, 24, 4096, 16, 16, 51865, 448, true, 80},
    Shape{"whisper-large-v3", 1280, 32, 5120, 20, 20, 51866, 448, true, 128},
    Shape{"whisper-toy", 64, 2, 256, 2, 2, 1864, 48, true, 80},
};

// The formats that llama.cpp's quantiser gives a file of this name.
struct Mix {
  std::string_view name;
  uint32_t file_type;
  Format body;
  Format sensitive = body;  // For attn_v and ffn_down, in the outer eighths of the layers and every third between.
  Format output = body;
};

// Of these, all but Q4_0 and Q4_K_M hold one format throughout.
constexpr std::array kMixes = {
    Mix{"F32", 0, Format::kF32},
    Mix{"F16", 1, Format::kF16},
    Mix{"BF16", 32, Format::kBF16},
    Mix{"Q8_0", 7, Format::kQ8_0},
    Mix{"Q4_0", 2, Format::kQ4_0, Format::kQ4_0, Format::kQ6_K},
    Mix{"Q4_1", 3, Format::kQ4_1},
    Mix{"Q5_0", 8, Format::kQ5_0},
    Mix{"Q5_1", 9, Format::kQ5_1},
    Mix{"Q2_K", 10, Format::kQ2_K},
    Mix{"Q3_K", 11, Format::kQ3_K},
    Mix{"Q4_K", 14, Format::kQ4_K},
    Mix{"Q5_K", 16, Format::kQ5_K},
    Mix{"Q6_K", 18, Format::kQ6_K},
    Mix{"IQ4_NL", 25, Format::kIQ4_NL},
    Mix{"IQ4_XS", 30, Format::kIQ4_XS},
    Mix{"Q4_K_M", 15, Format::kQ4_K, Format::kQ6_K, Format::kQ6_K},
};

template <typename Entry, size_t kCount>
const Entry& named(const std::array<Entry, kCount>& entries, std::string_view name, std::string_view kind) {
  const auto fold = [](unsigned char letter) { return std::tolower(letter); };
  std::string names;
  for (const Entry& entry : entries) {
    if (std::ranges::equal(entry.name, name, {}, fold, fold)) return entry;
    names += formatted(" {}", entry.name);
  }
  fail(SF_ERROR_ARGUMENT, "there is no {} {}; choose from:{}", kind, name, names);
}

uint32_t layer_count(std::string_view text) {
  constexpr uint32_t kMost = 256;
  uint32_t count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  if (end != std::to_address(text.end()) || count < 1 || count > kMost) {
    fail(SF_ERROR_ARGUMENT, "LAYERS must be a number from 1 to {}, not {}", kMost, text);
  }
  return count;
}

std::vector<Tensor> list_tensors(const Shape& shape, const Mix& mix) {
  const uint32_t width = shape.width;
  const uint32_t kv_width = width / shape.heads * shape.kv_heads;
  std::vector<Tensor> tensors = {{"token_embd", shape.vocabulary, width, shape.tied_output ? mix.output : mix.body},
                                 {"output_norm", 0, width}};
  if (!shape.tied_output) tensors.push_back({"output", shape.vocabulary, width, mix.output});
  for (uint32_t layer = 0; layer < shape.layers; ++layer) {
    const uint32_t eighth = shape.layers / 8;
    const bool finer = layer < eighth || layer >= 7 * shape.layers / 8 || (layer - eighth) % 3 == 2;
    const Format sensitive = finer ? mix.sensitive : mix.body;
    const std::string block = formatted("blk.{}.", layer);
    tensors.insert(tensors.end(), {{block + "attn_norm", 0, width},
                                   {block + "attn_q", width, width, mix.body},
                                   {block + "attn_k", kv_width, width, mix.body},
                                   {block + "attn_v", kv_width, width, sensitive},
                                   {block + "attn_output", width, width, mix.body},
                                   {block + "ffn_norm", 0, width},
                                   {block + "ffn_gate", shape.feed_forward, width, mix.body},
                                   {block + "ffn_up", shape.feed_forward, width, mix.body},
                                   {block + "ffn_down", width, shape.feed_forward, sensitive}});
  }
  return tensors;
}

test::GgufWriter describe(const Shape& shape, const Mix& mix) {
  std::vector<std::string> pieces = {"<unk>", "<s>", "</s>"};
  std::vector<int32_t> types = {2, 3, 3};  // Unknown and control, and then byte and normal.
  for (int byte = 0; byte < 256; ++byte) pieces.push_back(formatted("<0x{:02X}>", byte));
  types.resize(pieces.size(), 6);
  while (pieces.size() < shape.vocabulary) pieces.push_back(formatted("t{}", pieces.size()));
  types.resize(pieces.size(), 1);

  test::GgufWriter file;
  file.set("general.architecture", "llama")
      .set("general.name", "synthetic")
      .set("general.file_type", mix.file_type)
      .set("llama.context_length", shape.context)
      .set("llama.embedding_length", shape.width)
      .set("llama.block_count", shape.layers)
      .set("llama.feed_forward_length", shape.feed_forward)
      .set("llama.attention.head_count", shape.heads)
      .set("llama.attention.head_count_kv", shape.kv_heads)
      .set("llama.attention.layer_norm_rms_epsilon", 1e-5F)
      .set("llama.rope.dimension_count", shape.width / shape.heads)
      .set("llama.vocab_size", shape.vocabulary)
      .set("tokenizer.ggml.model", "llama")
      .set("tokenizer.ggml.tokens", pieces)
      .set("tokenizer.ggml.scores", std::vector<float>(pieces.size()))
      .set("tokenizer.ggml.token_type", types);
  return file;
}

void write_llama(const Shape& shape, const Mix& mix, const char* path) {
  const std::vector<Tensor> tensors = list_tensors(shape, mix);
  test::GgufWriter writer = describe(shape, mix);
  for (const Tensor& tensor : tensors) {
    if (tensor.columns % info(tensor.format).block_weights != 0) {
      fail(SF_ERROR_ARGUMENT, "the rows of {}, {} long, do not divide into {}", tensor.name, tensor.columns,
           info(tensor.format).name);
    }
    writer.declare_tensor(tensor.name + ".weight",
                          tensor.rows == 0 ? std::vector{tensor.columns} : std::vector{tensor.rows, tensor.columns},
                          static_cast<uint32_t>(tensor.format), tensor.bytes());
  }

  std::ofstream file(path, std::ios::binary);
  file << writer.header();
  RandomWeights weights;
  for (const Tensor& tensor : tensors) {
    if (!file) break;
    weights.write(tensor, file);
    file << std::string(-tensor.bytes() % test::GgufWriter::kAlignment, '\0');
  }
  file.close();
  if (!file) fail(SF_ERROR_IO, "cannot write {}: {}", path, std::strerror(errno));
}

void synthesise(const Shape& shape, const Mix& mix, const char* path) {
  if (shape.mels == 0) return write_llama(shape, mix, path);
  write_whisper({shape.width, shape.layers, shape.heads, shape.vocabulary, shape.context, shape.mels}, mix.body, path);
}

}  // namespace
}  // namespace surefoot::synthetic

int main(int argc, char** argv) {
  using namespace surefoot;
  using namespace surefoot::synthetic;
  if (argc != 4 && argc != 5) {
    std::cerr << "usage: synth_model SHAPE FORMAT FILE [LAYERS]\n";
    return 2;
  }
  try {
    Shape shape = named(kShapes, argv[1], "shape");
    if (argc == 5) shape.layers = layer_count(argv[4]);
    synthesise(shape, named(kMixes, argv[2], "format"), argv[3]);
  } catch (const Error& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
