#include "checkpoint/hf_pipeline.h"

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "checkpoint/bad_file.h"

namespace surefoot {
namespace {

using Json = nlohmann::json;

std::string_view text_of(const Json& object, const char* key) { return object.at(key).get_ref<const std::string&>(); }

// A pattern that matches just `text`.
std::string escaped(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (std::string_view(R"(\^$.|?*+()[]{})").find(c) != std::string_view::npos) pattern += '\\';
    pattern += c;
  }
  return pattern;
}

class PipelineReader {
 public:
  PipelineReader(const std::filesystem::path& file, VocabularyBuilder& builder)
      : file_(file), builder_(builder), vocabulary_(builder.vocabulary()) {}

  void read(const Json& tokenizer) {
    for_each_step(member(tokenizer, "normalizer"), "normalizers", &PipelineReader::read_normalizer);
    for_each_step(member(tokenizer, "pre_tokenizer"), "pretokenizers", &PipelineReader::read_pre_tokenizer);
    for_each_step(member(tokenizer, "post_processor"), "processors", &PipelineReader::read_post_processor);
    for_each_step(member(tokenizer, "decoder"), "decoders", &PipelineReader::read_decoder);
    if (!spelled_) unsupported("a tokenizer that neither is byte-level nor spells spaces as SentencePiece does");
  }

 private:
  using StepReader = void (PipelineReader::*)(std::string_view type, const Json& step);

  [[noreturn]] void unsupported(std::string_view what) const {
    refuse(SF_ERROR_UNSUPPORTED, file_, "{} is not supported", what);
  }

  void for_each_step(const Json& step, const char* list_key, StepReader reader) {
    if (step.is_null()) return;
    const std::string_view type = text_of(step, "type");
    if (type != "Sequence") return (this->*reader)(type, step);
    for (const Json& inner : step.at(list_key)) for_each_step(inner, list_key, reader);
  }

  void read_normalizer(std::string_view type, const Json& step) {
    if (type == "NFC") {
      vocabulary_.composes = true;
    } else if (type == "Prepend" && text_of(step, "prepend") == kSpaceMark) {
      set_space_prefix(SpacePrefix::kEvery);
    } else if (type == "Replace" && step.at("pattern").value("String", "") == " " &&
               text_of(step, "content") == kSpaceMark) {
      spelled_ = true;
    } else {
      unsupported(formatted("the normalizer {}", in_quotes(type)));
    }
  }

  void read_pre_tokenizer(std::string_view type, const Json& step) {
    // Gemma's cuts at spaces, of which its normalizer has left none.
    if (spelled_ && vocabulary_.alphabet == Alphabet::kCharacters && type == "Split" &&
        step.at("pattern").value("String", "") == " " && !step.value("invert", false)) {
      return;
    }
    // Our patterns see the text as it was typed, which is not what they would see after such a step.
    if (spelled_) unsupported(formatted("the pre-tokenizer {} after a step that respells spaces", in_quotes(type)));
    if (type == "Split") {
      read_split(step);
    } else if (type == "Digits") {
      add_pattern({step.value("individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)"});
    } else if (type == "ByteLevel") {
      if (vocabulary_.space_prefix != SpacePrefix::kNone) unsupported("'Prepend' in a byte-level tokenizer");
      vocabulary_.alphabet = Alphabet::kBytes;
      spelled_ = true;
      if (step.value("add_prefix_space", true)) set_space_prefix(SpacePrefix::kEveryWithout);
      if (step.value("use_regex", true)) add_pattern({std::string(kGpt2Words)});
    } else if (type == "Metaspace") {
      read_metaspace(step);
    } else {
      unsupported(formatted("the pre-tokenizer {}", in_quotes(type)));
    }
  }

  void read_split(const Json& step) {
    const std::string_view behavior = text_of(step, "behavior");
    const bool drops_unmatched = behavior == "Removed" && step.value("invert", false);
    if (behavior != "Isolated" && !drops_unmatched) unsupported(formatted("splitting as {}", in_quotes(behavior)));
    const Json& pattern = step.at("pattern");
    add_pattern(
        {pattern.contains("String") ? escaped(text_of(pattern, "String")) : std::string(text_of(pattern, "Regex")),
         drops_unmatched});
  }

  void read_metaspace(const Json& step) {
    if (text_of(step, "replacement") != kSpaceMark) unsupported("'Metaspace' with a replacement other than U+2581");
    spelled_ = true;
    const std::string scheme = step.value("add_prefix_space", true) ? step.value("prepend_scheme", "always") : "never";
    if (scheme == "always") {
      set_space_prefix(SpacePrefix::kEveryWithout);
    } else if (scheme == "first") {
      set_space_prefix(SpacePrefix::kFirstWithout);
    } else if (scheme != "never") {
      unsupported(formatted("the prepend_scheme {}", in_quotes(scheme)));
    }
    if (step.value("split", true)) add_pattern({" [^ ]*"});
  }

  void read_post_processor(std::string_view type, const Json& step) {
    if (type == "ByteLevel") return;  // It only trims offsets.
    if (type != "TemplateProcessing") unsupported(formatted("the post-processor {}", in_quotes(type)));
    // What follows the text does not matter, since a prompt is never closed.
    for (const Json& item : step.at("single")) {
      if (!item.contains("SpecialToken")) break;
      if (vocabulary_.add_bos) unsupported("starting a text with several special tokens");
      vocabulary_.add_bos = true;
      const std::string_view piece = text_of(item.at("SpecialToken"), "id");
      vocabulary_.bos = builder_.find(piece);
      if (piece == "<|startoftranscript|>") break;  // The rest name a language and a task, which a transcriber chooses.
    }
  }

  // Decoding is the reverse of the spelling, so these hold nothing new.
  void read_decoder(std::string_view type, const Json& /*step*/) {
    for (const std::string_view known : {"ByteLevel", "Metaspace", "Replace", "ByteFallback", "Fuse", "Strip"}) {
      if (type == known) return;
    }
    unsupported(formatted("the decoder {}", in_quotes(type)));
  }

  void set_space_prefix(SpacePrefix prefix) {
    if (vocabulary_.space_prefix != SpacePrefix::kNone || !vocabulary_.word_patterns.empty()) {
      unsupported("adding a space after another step that adds one or splits the text");
    }
    vocabulary_.space_prefix = prefix;
  }

  void add_pattern(WordPattern pattern) {
    if (vocabulary_.word_patterns.size() == kMaxWordPatterns) {
      refuse(SF_ERROR_LIMIT, file_, "the pre-tokenizer has more steps than the limit of {}", kMaxWordPatterns);
    }
    vocabulary_.word_patterns.push_back(std::move(pattern));
  }

  const std::filesystem::path& file_;
  VocabularyBuilder& builder_;
  Vocabulary& vocabulary_;
  bool spelled_ = false;  // Whether a step so far has put the text in the pieces' spelling.
};

}  // namespace

void read_hf_pipeline(const Json& tokenizer, const std::filesystem::path& file, VocabularyBuilder& builder) {
  PipelineReader(file, builder).read(tokenizer);
}

const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

}  // namespace surefoot
