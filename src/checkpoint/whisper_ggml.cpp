#include "checkpoint/whisper_ggml.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/file.h"
#include "checkpoint/bad_file.h"
#include "checkpoint/gguf_formats.h"
#include "checkpoint/settings.h"
#include "checkpoint/spelling.h"
#include "checkpoint/vocabulary_builder.h"
#include "checkpoint/whisper_config.h"
#include "checkpoint/whisper_vocabulary.h"

namespace surefoot {
namespace {

constexpr std::string_view kGgmlMagic = "lmgg";

class GgmlReader {
 public:
  GgmlReader(std::span<const std::byte> contents, const std::filesystem::path& path)
      : contents_(as_text(contents)), path_(path) {}

  WhisperGgml read() && {
    if (take(kGgmlMagic.size()) != kGgmlMagic) refuse(SF_ERROR_CORRUPT, path_, "this is not a ggml file");
    read_counts();
    // The filters follow from their number, and are worked out again.
    const uint64_t filters = count("the number of mel filters", kMaxMels);
    take(filters * count("the length of a mel filter", kMaxWidth) * sizeof(float));
    read_vocabulary();
    model_.file = {path_, contents_.size()};
    while (at_ < contents_.size()) read_tensor();
    require_every_tensor();
    return std::move(model_);
  }

 private:
  std::string_view take(uint64_t bytes) {
    if (bytes > contents_.size() - at_) refuse_cut(path_, at_ + bytes, contents_.size());
    return contents_.substr(std::exchange(at_, at_ + bytes), bytes);
  }

  uint32_t word() {
    uint32_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  uint32_t count(std::string_view what, uint64_t limit) {
    const uint32_t value = word();
    if (value == 0 || value > limit) {
      refuse(SF_ERROR_CORRUPT, path_, "the file is damaged at byte {}: {} is {}", at_ - sizeof value, what, value);
    }
    return value;
  }

  void read_counts() {
    DecoderConfig& decoder = model_.decoder;
    SpeechConfig& speech = model_.speech;
    decoder.vocabulary = word();
    if (word() != SpeechConfig::kFrames) {
      refuse(SF_ERROR_UNSUPPORTED, path_,
             "this is an old GGML file, from before GGUF, and no Whisper with windows of 30 seconds; for a language "
             "model, download its GGUF version instead");
    }
    check_token_count(decoder.vocabulary, path_);
    const uint32_t width = count("the encoder's width", kMaxWidth / 4);
    const uint32_t heads = count("the encoder's number of heads", kMaxHeads);
    speech.layers = count("the encoder's number of layers", kMaxLayers);
    decoder.context = count("the context length", kMaxContext);
    decoder.width = word();
    decoder.heads = word();
    decoder.layers = count("the decoder's number of layers", kMaxLayers);
    speech.mels = count("the number of mel bands", kMaxMels);
    if (decoder.width != width || decoder.heads != heads) {
      refuse(SF_ERROR_UNSUPPORTED, path_, "the encoder and the decoder differ in width or in their number of heads");
    }
    // The thousands are the version of the block formats, which changed twice in 2023.
    if (const uint32_t type = word(); type % 1000 > 1 && type / 1000 != 2) {
      refuse(SF_ERROR_UNSUPPORTED, path_,
             "its weights are in version {} of ggml's block formats, not 2; download it again", type / 1000);
    }
    decoder.feed_forward = speech.feed_forward = 4 * width;
    speech.tokens = special_tokens_ending(decoder.vocabulary);
    complete_whisper_config(decoder, speech, path_);
  }

  void read_vocabulary() {
    std::vector<std::string> pieces(count("the number of tokens", model_.decoder.vocabulary));
    for (std::string& piece : pieces) {
      const std::string_view bytes = take(word());
      check_piece(bytes, path_);
      append_spelled(Alphabet::kBytes, bytes, piece);
    }
    model_.vocabulary = whisper_vocabulary(std::move(pieces), model_.speech.tokens, path_);
  }

  void read_tensor() {
    StoredTensor tensor;
    tensor.shape.resize(count("a tensor's number of dimensions", 4));
    const uint32_t name_bytes = count("the length of a tensor's name", kMaxNameBytes);
    const uint32_t type = word();
    for (uint64_t& length : tensor.shape) length = count("a tensor's length", UINT32_MAX / 2);
    std::ranges::reverse(tensor.shape);
    tensor.name = take(name_bytes);

    const std::optional<GgufFormat> format = gguf_format(type);
    if (!format || tensor.shape.back() % format->block_weights != 0) {
      refuse(SF_ERROR_CORRUPT, path_, "the file is damaged: tensor {} cannot be of type {}", in_quotes(tensor.name),
             type);
    }
    tensor.format = format_numbered(type);
    tensor.format_name = format->name;
    tensor.weights = count_weights(tensor.shape, tensor.name, path_);
    tensor.offset = at_;
    tensor.bytes = take(tensor.weights / format->block_weights * format->block_bytes).size();
    if (model_.file.tensors.size() == kMaxTensors) {
      refuse(SF_ERROR_LIMIT, path_, "the model has more than the limit of {} tensors", kMaxTensors);
    }
    model_.file.tensors.push_back(std::move(tensor));
  }

  // There is no index, so only their number shows a cut between two tensors. A file with none is a vocabulary.
  void require_every_tensor() const {
    const size_t expected = 11 + (size_t{15} * model_.speech.layers) + (size_t{24} * model_.decoder.layers);
    if (const size_t found = model_.file.tensors.size(); found > 0 && found < expected) {
      refuse(SF_ERROR_CORRUPT, path_,
             "the file is truncated: expected {} tensors, but its {} bytes hold {}; download it again", expected,
             contents_.size(), found);
    }
  }

  std::string_view contents_;
  const std::filesystem::path& path_;
  uint64_t at_ = 0;
  WhisperGgml model_;
};

}  // namespace

bool is_ggml(const std::filesystem::path& path) {
  const File file(path);
  std::array<std::byte, kGgmlMagic.size()> start{};
  if (file.size() >= start.size()) file.read(0, start);
  return as_text(start) == kGgmlMagic;
}

WhisperGgml parse_whisper_ggml(std::span<const std::byte> contents, const std::filesystem::path& path) {
  return GgmlReader(contents, path).read();
}

WhisperGgml open_whisper_ggml(const std::filesystem::path& path) {
  return parse_whisper_ggml(MappedFile(path).bytes(), path);
}

}  // namespace surefoot
