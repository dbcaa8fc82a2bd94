// Tokenizers.

#include "api/boundary.h"
#include "base/path.h"
#include "tasks/conversation.h"

using namespace surefoot;
using namespace surefoot::api;

struct sf_tokenizer {
  std::shared_ptr<const Tokenizer> tokenizer;
};

sf_status sf_tokenizer_load(const char* path, sf_tokenizer** tokenizer) {
  return attempt([&] {
    sf_tokenizer*& result = output(tokenizer, "tokenizer");
    result = handle_to(
        new sf_tokenizer{std::make_shared<const Tokenizer>(open_vocabulary(to_path(required(path, "path"))))});
  });
}

sf_status sf_model_get_tokenizer(const sf_model* model, sf_tokenizer** tokenizer) {
  return attempt([&] {
    sf_tokenizer*& result = output(tokenizer, "tokenizer");
    result = handle_to(new sf_tokenizer{Held(model, "model")->model->tokenizer});
  });
}

sf_status sf_tokenize(const sf_tokenizer* tokenizer, const char* text, size_t length, uint32_t flags, sf_token** tokens,
                      size_t* count) {
  return attempt([&] {
    sf_token*& result = output(tokens, "tokens");
    size_t& result_count = output(count, "count");
    const Held held(tokenizer, "tokenizer");
    const Tokenizer& self = *held->tokenizer;
    if ((flags & ~uint32_t{SF_TOKENIZE_ADD_BOS | SF_TOKENIZE_PARSE_SPECIAL}) != 0) {
      fail(SF_ERROR_ARGUMENT, "the flags {:#x} are not all known to this version of Surefoot", flags);
    }
    Prompt prompt(1);
    if (length > 0) prompt[0].text.assign(required(text, "text"), length);
    prompt[0].markup = (flags & SF_TOKENIZE_PARSE_SPECIAL) != 0;
    std::vector<Token> encoded = self.encode(prompt);
    if ((flags & SF_TOKENIZE_ADD_BOS) != 0) ensure_bos(self.vocabulary(), encoded);
    result = static_cast<sf_token*>(hand_over(encoded.data(), encoded.size() * sizeof(Token)));
    result_count = encoded.size();
  });
}

sf_status sf_detokenize(const sf_tokenizer* tokenizer, const sf_token* tokens, size_t count, char** text,
                        size_t* length) {
  return attempt([&] {
    char*& result = output(text, "text");
    size_t& result_length = output(length, "length");
    const Held held(tokenizer, "tokenizer");
    const Tokenizer& self = *held->tokenizer;
    const std::span<const Token> given = required_array(tokens, count, "tokens");
    for (const Token token : given) {
      if (token < 0 || static_cast<size_t>(token) >= self.size()) {
        fail(SF_ERROR_ARGUMENT, "token {} is not among the tokenizer's {}", token, self.size());
      }
    }
    const std::string decoded = self.decode(given);
    result = hand_over(decoded);
    result_length = decoded.size();
  });
}

void sf_tokenizer_free(sf_tokenizer* tokenizer) { free_handle(tokenizer); }
