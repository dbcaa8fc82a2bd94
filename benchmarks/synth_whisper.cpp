#include "synth_whisper.h"

#include <cstring>
#include <fstream>
#include <vector>

#include "random_weights.h"

namespace surefoot::synthetic {
namespace {

constexpr uint32_t kFrames = 1500;
constexpr uint32_t kBins = 201;

// The number by which the header names its main format.
uint32_t file_type_of(Format format) {
  const std::map<Format, uint32_t> types = {{Format::kF32, 0},   {Format::kF16, 1},   {Format::kQ4_0, 2},
                                            {Format::kQ4_1, 3},  {Format::kQ8_0, 7},  {Format::kQ5_0, 8},
                                            {Format::kQ5_1, 9},  {Format::kQ2_K, 10}, {Format::kQ3_K, 11},
                                            {Format::kQ4_K, 12}, {Format::kQ5_K, 13}, {Format::kQ6_K, 14}};
  if (!types.contains(format)) fail(SF_ERROR_ARGUMENT, "whisper.cpp's files cannot hold {}", info(format).name);
  return types.at(format) + (info(format).is_float() ? 0 : 2000);
}

struct WhisperWriter {
  const WhisperShape& shape;
  Format format;
  std::ofstream file;
  RandomWeights weights;

  void put(std::initializer_list<uint64_t> words) {
    for (const uint64_t word : words) file << test::bytes_of(static_cast<uint32_t>(word));
  }

  // The lengths go fastest first.
  void add(const Tensor& tensor, std::initializer_list<uint64_t> lengths) {
    put({lengths.size(), tensor.name.size(), static_cast<uint32_t>(tensor.format)});
    put(lengths);
    file << tensor.name;
    if (file) weights.write(tensor, file);
  }

  void add_vector(const std::string& name, uint64_t size) { add({name, 0, size}, {size}); }

  void add_norm(const std::string& name) {
    add_vector(name + ".weight", shape.width);
    add_vector(name + ".bias", shape.width);
  }

  void add_linear(const std::string& name, uint64_t outputs, uint64_t inputs) {
    add({name + ".weight", outputs, inputs, format}, {inputs, outputs});
    if (!name.ends_with("key") && !name.ends_with("embedding")) add_vector(name + ".bias", outputs);
  }

  void add_convolution(const std::string& name, uint64_t inputs) {
    add({name + ".weight", shape.width, 3 * inputs, format == Format::kF32 ? format : Format::kF16},
        {3, inputs, shape.width});
    add({name + ".bias", 0, shape.width}, {1, shape.width});
  }

  void add_attention(const std::string& name) {
    add_norm(name + "_ln");
    for (const char* part : {".query", ".key", ".value", ".out"}) add_linear(name + part, shape.width, shape.width);
  }

  void add_stack(const std::string& name, uint64_t positions) {
    add({name + ".positional_embedding", positions, shape.width}, {shape.width, positions});
    for (uint32_t layer = 0; layer < shape.layers; ++layer) {
      const std::string block = formatted("{}.blocks.{}.", name, layer);
      add_attention(block + "attn");
      if (name == "decoder") add_attention(block + "cross_attn");
      add_norm(block + "mlp_ln");
      add_linear(block + "mlp.0", uint64_t{4} * shape.width, shape.width);
      add_linear(block + "mlp.2", shape.width, uint64_t{4} * shape.width);
    }
  }

  void add_header() {
    constexpr uint32_t kLeastSpecial = 1608;
    file << "lmgg";
    put({shape.vocabulary, kFrames, shape.width, shape.heads, shape.layers, shape.context, shape.width, shape.heads,
         shape.layers, shape.mels, file_type_of(format), shape.mels, kBins});
    file << std::string(size_t{shape.mels} * kBins * sizeof(float), '\0');
    const uint32_t tokens = std::min(shape.vocabulary - kLeastSpecial, 50257U);
    put({tokens});
    for (uint32_t token = 0; token < tokens; ++token) {
      const std::string piece = token < 256 ? std::string(1, static_cast<char>(token)) : formatted(" t{}", token);
      put({piece.size()});
      file << piece;
    }
  }
};

}  // namespace

void write_whisper(const WhisperShape& shape, Format format, const char* path) {
  if (shape.width % info(format).block_weights != 0) {
    fail(SF_ERROR_ARGUMENT, "rows that are {} long do not divide into {}", shape.width, info(format).name);
  }
  WhisperWriter writer{shape, format, std::ofstream(path, std::ios::binary)};
  writer.add_header();
  writer.add_convolution("encoder.conv1", shape.mels);
  writer.add_convolution("encoder.conv2", shape.width);
  writer.add_stack("encoder", kFrames);
  writer.add_norm("encoder.ln_post");
  writer.add_linear("decoder.token_embedding", shape.vocabulary, shape.width);
  writer.add_stack("decoder", shape.context);
  writer.add_norm("decoder.ln");
  writer.file.close();
  if (!writer.file) fail(SF_ERROR_IO, "cannot write {}: {}", path, std::strerror(errno));
}

}  // namespace surefoot::synthetic
