#include "checkpoint/whisper_config.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "checkpoint/bad_file.h"
#include "checkpoint/settings.h"

namespace surefoot {
namespace {

constexpr uint32_t kEnglishVocabulary = 51864;

// clang-format off
constexpr auto kLanguages = std::to_array<Language>({
    {"en", "english"}, {"zh", "chinese"}, {"de", "german"}, {"es", "spanish"}, {"ru", "russian"},
    {"ko", "korean"}, {"fr", "french"}, {"ja", "japanese"}, {"pt", "portuguese"}, {"tr", "turkish"},
    {"pl", "polish"}, {"ca", "catalan"}, {"nl", "dutch"}, {"ar", "arabic"}, {"sv", "swedish"},
    {"it", "italian"}, {"id", "indonesian"}, {"hi", "hindi"}, {"fi", "finnish"}, {"vi", "vietnamese"},
    {"he", "hebrew"}, {"uk", "ukrainian"}, {"el", "greek"}, {"ms", "malay"}, {"cs", "czech"},
    {"ro", "romanian"}, {"da", "danish"}, {"hu", "hungarian"}, {"ta", "tamil"}, {"no", "norwegian"},
    {"th", "thai"}, {"ur", "urdu"}, {"hr", "croatian"}, {"bg", "bulgarian"}, {"lt", "lithuanian"},
    {"la", "latin"}, {"mi", "maori"}, {"ml", "malayalam"}, {"cy", "welsh"}, {"sk", "slovak"},
    {"te", "telugu"}, {"fa", "persian"}, {"lv", "latvian"}, {"bn", "bengali"}, {"sr", "serbian"},
    {"az", "azerbaijani"}, {"sl", "slovenian"}, {"kn", "kannada"}, {"et", "estonian"}, {"mk", "macedonian"},
    {"br", "breton"}, {"eu", "basque"}, {"is", "icelandic"}, {"hy", "armenian"}, {"ne", "nepali"},
    {"mn", "mongolian"}, {"bs", "bosnian"}, {"kk", "kazakh"}, {"sq", "albanian"}, {"sw", "swahili"},
    {"gl", "galician"}, {"mr", "marathi"}, {"pa", "punjabi"}, {"si", "sinhala"}, {"km", "khmer"},
    {"sn", "shona"}, {"yo", "yoruba"}, {"so", "somali"}, {"af", "afrikaans"}, {"oc", "occitan"},
    {"ka", "georgian"}, {"be", "belarusian"}, {"tg", "tajik"}, {"sd", "sindhi"}, {"gu", "gujarati"},
    {"am", "amharic"}, {"yi", "yiddish"}, {"lo", "lao"}, {"uz", "uzbek"}, {"fo", "faroese"},
    {"ht", "haitian creole"}, {"ps", "pashto"}, {"tk", "turkmen"}, {"nn", "nynorsk"}, {"mt", "maltese"},
    {"sa", "sanskrit"}, {"lb", "luxembourgish"}, {"my", "myanmar"}, {"bo", "tibetan"}, {"tl", "tagalog"},
    {"mg", "malagasy"}, {"as", "assamese"}, {"tt", "tatar"}, {"haw", "hawaiian"}, {"ln", "lingala"},
    {"ha", "hausa"}, {"ba", "bashkir"}, {"jw", "javanese"}, {"su", "sundanese"}, {"yue", "cantonese"},
});
// clang-format on

// For files that do not list them: OpenAI's choice for its model of that shape, or else, as OpenAI has it, every head
// of the later layers. large-v1 and large-v2 have one shape and different heads, and so get the latter.
std::vector<uint32_t> usual_alignment_heads(const DecoderConfig& decoder, const SpeechConfig& speech) {
  const auto is = [&](uint32_t width, uint32_t encoder_layers, uint32_t decoder_layers) {
    return decoder.width == width && decoder.head_size == 64 && speech.layers == encoder_layers &&
           decoder.layers == decoder_layers;
  };
  if (!speech.multilingual) {
    if (is(384, 4, 4)) return {6, 12, 17, 18, 19, 20, 21, 22};
    if (is(512, 6, 6)) return {27, 39, 41, 45, 47};
    if (is(768, 12, 12)) {
      return {78, 84, 87, 92, 98, 101, 103, 108, 112, 116, 118, 120, 121, 122, 123, 126, 131, 134, 136};
    }
    if (is(1024, 24, 24)) {
      return {180, 225, 236, 238, 244, 256, 260, 265, 284, 286, 295, 298, 303, 320, 323, 329, 334, 348};
    }
  }
  if (is(384, 4, 4)) return {14, 18, 20, 21, 22, 23};
  if (is(512, 6, 6)) return {25, 34, 35, 39, 41, 42, 44, 46};
  if (is(768, 12, 12)) return {63, 69, 96, 100, 103, 104, 108, 115, 117, 125};
  if (is(1024, 24, 24)) return {223, 244, 255, 257, 320, 372};
  if (is(1280, 32, 32) && speech.mels == 128) return {140, 217, 258, 272, 321, 354, 391, 424, 481, 506};
  if (is(1280, 32, 4)) return {44, 51, 63, 66, 71, 74};
  std::vector<uint32_t> heads(size_t{decoder.layers - (decoder.layers / 2)} * decoder.heads);
  std::iota(heads.begin(), heads.end(), decoder.layers / 2 * decoder.heads);
  return heads;
}

}  // namespace

std::span<const Language> whisper_languages() { return kLanguages; }

void complete_whisper_config(DecoderConfig& decoder, SpeechConfig& speech, const std::filesystem::path& file) {
  constexpr uint32_t kLeastContext = 16;
  if (decoder.width % decoder.heads != 0) {
    refuse(SF_ERROR_CORRUPT, file, "the width of {} does not divide into {} heads", decoder.width, decoder.heads);
  }
  if (decoder.width / decoder.heads > kMaxHeadSize) {
    refuse(SF_ERROR_LIMIT, file, "heads of {} are larger than the limit of {}", decoder.width / decoder.heads,
           kMaxHeadSize);
  }
  if (decoder.context < kLeastContext) {
    refuse(SF_ERROR_UNSUPPORTED, file, "a context of {} tokens is too short to transcribe with", decoder.context);
  }
  const SpeechTokens& tokens = speech.tokens;
  if (tokens.end <= 0 || tokens.languages < 1 || tokens.languages > std::ssize(kLanguages) ||
      tokens.first_timestamp() + SpeechTokens::kTimestamps > static_cast<Token>(decoder.vocabulary)) {
    refuse(SF_ERROR_CORRUPT, file, "a vocabulary of {} has no room for Whisper's special tokens", decoder.vocabulary);
  }
  decoder.kv_heads = decoder.heads;
  decoder.head_size = decoder.width / decoder.heads;
  decoder.norm_epsilon = 1e-5F;
  decoder.tied_output = true;
  speech.multilingual = decoder.vocabulary != kEnglishVocabulary;

  // Distilled models keep their teacher's list, with layers that they do not have.
  std::vector<uint32_t>& heads = speech.alignment_heads;
  std::ranges::sort(heads);
  heads.erase(std::unique(heads.begin(), heads.end()), heads.end());
  if (heads.empty() || heads.back() >= decoder.layers * decoder.heads) heads = usual_alignment_heads(decoder, speech);
}

void flatten_convolutions(Checkpoint& checkpoint) {
  for (auto& [name, tensor] : checkpoint.tensors) {
    std::vector<uint64_t>& shape = tensor.shape;
    if (!name.starts_with("encoder.conv")) continue;
    if (shape.size() == 3) shape = {shape[0], shape[1] * shape[2]};
    if (shape.size() == 2 && shape[1] == 1) shape.pop_back();
  }
}

}  // namespace surefoot
