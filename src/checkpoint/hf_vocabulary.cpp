#include "checkpoint/hf_vocabulary.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/file.h"
#include "base/file_system.h"
#include "checkpoint/bad_file.h"
#include "checkpoint/hf_pipeline.h"
#include "checkpoint/json_file.h"
#include "checkpoint/vocabulary_builder.h"

namespace surefoot {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr uint64_t kMaxTemplateFileBytes = uint64_t{1} << 20;

// One of the folder's JSON files. One that is absent reads as an empty object.
class Source {
 public:
  Source(const fs::path& folder, const char* name)
      : file_(folder / name), json_(is_named(file_) ? read_json_file(file_) : Json::object()) {}

  [[nodiscard]] const fs::path& file() const { return file_; }

  // Calls `reader(object, file, arguments...)`, and blames this file for a value that is missing or of the wrong kind.
  template <typename Reader, typename... Arguments>
  void read(Reader reader, Arguments&... arguments) const {
    try {
      reader(json_, file_, arguments...);
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      refuse(SF_ERROR_CORRUPT, file_, "a setting is missing or of the wrong kind: {}",
             cause.substr(cause.find(' ') + 1));
    }
  }

 private:
  fs::path file_;
  Json json_;
};

const std::string& text_of(const Json& value) { return value.get_ref<const std::string&>(); }

uint32_t id_of(const Json& value, const fs::path& file) {
  if (!value.is_number_unsigned()) refuse(SF_ERROR_CORRUPT, file, "a token's id is not a whole number from 0 up");
  const auto id = value.get<uint64_t>();
  if (id >= kMaxVocabularyTokens) {
    refuse(SF_ERROR_LIMIT, file, "the token id {} is past the limit of {} tokens", id, kMaxVocabularyTokens);
  }
  return static_cast<uint32_t>(id);
}

// Calls `visit(id, entry)` for the added tokens of tokenizer.json or of tokenizer_config.json.
template <typename Visit>
void for_each_added(const Json& object, const fs::path& file, Visit visit) {
  for (const Json& entry : member(object, "added_tokens")) visit(id_of(entry.at("id"), file), entry);
  for (const auto& [key, entry] : member(object, "added_tokens_decoder").items()) {
    uint64_t id = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), id);
    visit(id_of(error == std::errc() && end == key.data() + key.size() ? Json(id) : Json(), file), entry);
  }
}

void place(std::string_view piece, uint32_t id, const fs::path& file, std::vector<std::string>& pieces) {
  check_piece(piece, file);
  if (id >= pieces.size()) pieces.resize(id + 1);
  pieces[id] = piece;
}

void read_model_pieces(const Json& tokenizer, const fs::path& file, std::vector<std::string>& pieces) {
  const Json& model = tokenizer.at("model");
  // Old files leave the type to be told from the fields.
  const std::string type = model.value("type", model.contains("merges") ? "BPE" : "unnamed");
  if (type != "BPE") {
    refuse(SF_ERROR_UNSUPPORTED, file, "the tokenizer model {} is not supported; BPE is", in_quotes(type));
  }
  for (const auto& [piece, value] : model.at("vocab").get_ref<const Json::object_t&>()) {
    const uint32_t id = id_of(value, file);
    if (id < pieces.size() && !pieces[id].empty()) refuse(SF_ERROR_CORRUPT, file, "two tokens have the id {}", id);
    place(piece, id, file, pieces);
  }
}

void read_added_pieces(const Json& object, const fs::path& file, std::vector<std::string>& pieces) {
  for_each_added(object, file,
                 [&](uint32_t id, const Json& entry) { place(text_of(entry.at("content")), id, file, pieces); });
}

void read_added_tokens(const Json& object, const fs::path& file, VocabularyBuilder& builder) {
  for_each_added(object, file, [&](uint32_t id, const Json& entry) {
    AddedToken& added = builder.added(static_cast<Token>(id));
    added.special = added.special || entry.value("special", false);
    added.normalized = entry.value("normalized", !added.special);
    added.strips_left = entry.value("lstrip", false);
    added.strips_right = entry.value("rstrip", false);
    added.whole_word = entry.value("single_word", false);
  });
}

void read_model(const Json& tokenizer, const fs::path& file, VocabularyBuilder& builder) {
  const Json& model = tokenizer.at("model");
  for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix"}) {
    const Json& value = member(model, key);
    if (!value.is_null() && value != 0 && value != Json("")) {
      refuse(SF_ERROR_UNSUPPORTED, file, "BPE with {} is not supported", key);
    }
  }
  Vocabulary& vocabulary = builder.vocabulary();
  vocabulary.prefers_whole_words = member(model, "ignore_merges") == true;
  vocabulary.byte_fallback = member(model, "byte_fallback") == true;
  vocabulary.fuses_unknown = member(model, "fuse_unk") == true;
  if (const Json& unknown = member(model, "unk_token"); !unknown.is_null()) {
    vocabulary.unknown = builder.find(text_of(unknown));
  }

  const auto& merges = model.at("merges").get_ref<const Json::array_t&>();
  check_merge_count(merges.size(), file);
  vocabulary.merges.reserve(merges.size());
  for (const Json& merge : merges) {
    if (merge.is_string()) {
      builder.add_merge(text_of(merge));
    } else {
      builder.add_merge(text_of(merge.at(0)), text_of(merge.at(1)));
    }
  }
}

// The files name a token by its piece, or by an object that holds the piece.
void read_named_tokens(const Json& object, const fs::path& /*file*/, VocabularyBuilder& builder) {
  const auto token_of = [&](const Json& name) {
    return name.is_null() ? std::nullopt : builder.find(text_of(name.is_object() ? name.at("content") : name));
  };
  Vocabulary& vocabulary = builder.vocabulary();
  if (!vocabulary.bos) vocabulary.bos = token_of(member(object, "bos_token"));
  if (!vocabulary.eos) vocabulary.eos = token_of(member(object, "eos_token"));
  for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
    for (const Json& name : member(object, key)) {
      if (const std::optional<Token> token = token_of(name)) builder.added(*token).special = true;
    }
  }
}

void read_token_ids(const Json& config, const fs::path& file, VocabularyBuilder& builder) {
  Vocabulary& vocabulary = builder.vocabulary();
  if (const Json& id = member(config, "bos_token_id"); !vocabulary.bos && id.is_number_integer()) {
    vocabulary.bos = builder.token(id.get<int64_t>());
  }
  // A number iterates as a list of itself, and null as an empty one.
  for (const Json& id : member(config, "eos_token_id")) {
    if (!id.is_number_integer()) refuse(SF_ERROR_CORRUPT, file, "eos_token_id is not an integer or a list of integers");
    const std::optional<Token> token = builder.token(id.get<int64_t>());
    builder.add_stop_token(token);
    if (!vocabulary.eos) vocabulary.eos = token;
  }
}

void read_genai_token_ids(const Json& config, const fs::path& file, VocabularyBuilder& builder) {
  read_token_ids(member(config, "model"), file, builder);
}

void read_settings(const Json& config, const fs::path& /*file*/, Vocabulary& vocabulary) {
  if (const Json& add_bos = member(config, "add_bos_token"); !add_bos.is_null()) {
    vocabulary.add_bos = add_bos.get<bool>();
  }
  const Json& templates = member(config, "chat_template");
  if (templates.is_string()) {
    vocabulary.chat_template = text_of(templates);
    return;
  }
  for (const Json& named : templates) {
    if (text_of(named.at("name")) == "default") vocabulary.chat_template = text_of(named.at("template"));
  }
}

std::string read_template_file(const fs::path& file) {
  std::string source = read_file(file, kMaxTemplateFileBytes);
  refuse_lookalike(source, file);
  if (source.starts_with("\xef\xbb\xbf")) source.erase(0, 3);
  return source;
}

void expect_tokenizer_json(const fs::path& folder) {
  if (is_named(folder / "tokenizer.json")) return;
  for (const char* other : {"tokenizer.model", "tekken.json", "vocab.json"}) {
    if (is_named(folder / other)) {
      refuse(SF_ERROR_UNSUPPORTED, folder,
             "the folder has {} but no tokenizer.json; saving the tokenizer with transformers' save_pretrained writes "
             "one",
             other);
    }
  }
  refuse(SF_ERROR_NOT_FOUND, folder, "the folder has no tokenizer.json");
}

}  // namespace

Vocabulary read_hf_vocabulary(const fs::path& folder) {
  expect_tokenizer_json(folder);
  const Source tokenizer(folder, "tokenizer.json");
  const Source settings(folder, "tokenizer_config.json");

  std::vector<std::string> pieces;
  tokenizer.read(read_model_pieces, pieces);
  tokenizer.read(read_added_pieces, pieces);
  settings.read(read_added_pieces, pieces);

  VocabularyBuilder builder(std::move(pieces), tokenizer.file());
  tokenizer.read(read_hf_pipeline, builder);
  tokenizer.read(read_model, builder);
  tokenizer.read(read_added_tokens, builder);
  settings.read(read_added_tokens, builder);
  settings.read(read_settings, builder.vocabulary());

  // The first file to name BOS or EOS decides.
  settings.read(read_named_tokens, builder);
  Source(folder, "special_tokens_map.json").read(read_named_tokens, builder);
  Source(folder, "genai_config.json").read(read_genai_token_ids, builder);
  Source(folder, "generation_config.json").read(read_token_ids, builder);
  Source(folder, "config.json").read(read_token_ids, builder);

  if (const fs::path file = folder / "chat_template.jinja"; is_named(file)) {
    builder.vocabulary().chat_template = read_template_file(file);
  }
  return std::move(builder).finish();
}

}  // namespace surefoot
