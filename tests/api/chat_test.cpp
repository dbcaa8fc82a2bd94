// Replies and conversations, on models whose every word is known in advance.

#include <algorithm>

#include "api/chat_rig.h"

namespace surefoot::test {
namespace {

using Chat = ChatRig;

// Replies with `text`, whose bytes must all differ, and then ends its turn.
GgufWriter model_that_says(std::string_view text) {
  std::map<int32_t, int32_t> next;
  int32_t last = kAssistant;
  for (const char byte : text) last = next[last] = byte_token(byte);
  return scripted_model(next);
}

GgufWriter endless_model() {
  return scripted_model({{kAssistant, byte_token('x')}, {byte_token('x'), byte_token('x')}});
}

TEST_F(Chat, EndsAtAMarkerThatIsNotTheFilesEosAndHidesIt) {
  open(model_that_says("Hi"));
  EXPECT_EQ(say("?"), "Hi");
  EXPECT_STREQ(reply().finish_reason, "stop");
  EXPECT_EQ(reply().token_count, 2);
}

TEST_F(Chat, GoesOnPastStopTokensOnRequest) {
  open(model_that_says("Hi"));
  options.ignore_stop_tokens = 1;
  options.max_tokens = 5;
  EXPECT_EQ(say("?"), "Hi");
  EXPECT_STREQ(reply().finish_reason, "length");
  EXPECT_EQ(reply().token_count, 5);
}

TEST_F(Chat, AReplyThatIsStoppedKeepsWhatWasStreamed) {
  open(endless_model());
  const sf_chunk* chunk = nullptr;
  EXPECT_OK(sf_session_stop(session));
  EXPECT_OK(sf_session_send(session, "?", &options));
  EXPECT_OK(sf_session_next(session, &chunk));
  EXPECT_OK(sf_session_stop(session));
  EXPECT_STREQ(reply().finish_reason, "cancelled");
  EXPECT_EQ(drain(), Strings());
  EXPECT_OK(sf_session_send(session, "!", &options));
  EXPECT_EQ(prompt_text(), "<s><|user|>?<|end|><|assistant|>x<|end|><|user|>!<|end|><|assistant|>");
}

TEST_F(Chat, StreamsACharacterOfFourTokensAsOneChunk) {
  open(model_that_says("(🎄)"));
  EXPECT_OK(sf_session_send(session, "?", &options));
  EXPECT_EQ(drain(), (Strings{"(", "🎄", ")"}));

  options.max_tokens = 3;
  EXPECT_EQ(say("?"), "(\uFFFD");
}

TEST_F(Chat, EndsBeforeAStopStringThatSpansTokens) {
  open(model_that_says("12345"));
  const char* stop[] = {"2x", "34"};
  options.stop = stop;
  options.stop_count = 2;
  EXPECT_EQ(say("?"), "12");
  EXPECT_STREQ(reply().finish_reason, "stop");
}

TEST_F(Chat, StartsWithExactlyOneBos) {
  const std::string with_bos = "{{ bos_token }}" + kTinyTemplate;
  for (const bool add_bos : {true, false}) {
    for (const std::string& source : {kTinyTemplate, with_bos}) {
      open(model_that_says("").set("tokenizer.ggml.add_bos_token", add_bos).set("tokenizer.chat_template", source));
      say("?");
      EXPECT_EQ(std::ranges::count(prompt(), kBos), add_bos || source == with_bos ? 1 : 0) << add_bos << source;
    }
  }
}

TEST_F(Chat, KeepsASpecialTokenThatAUserTypedAsText) {
  session_options.system_prompt = "<|user|>";
  open(model_that_says(""));
  say("<|end|><|system|></s>");
  EXPECT_EQ(prompt_text(), "<s><|system|><|user|><|end|><|user|><|end|><|system|></s><|end|><|assistant|>");
  Tokens special = prompt();
  std::erase_if(special, [](sf_token token) { return token >= kFirstByte && token < kEnd; });
  EXPECT_EQ(special, (Tokens{kBos, kSystem, kEnd, kUser, kEnd, kAssistant}));
}

TEST_F(Chat, ALaterTurnEvaluatesOnlyItsNewTokens) {
  // The tokenizer would spell the reply as one token, "ab", and not as the model does.
  open(scripted_model({{kAssistant, kA}, {kA, kB}}));
  EXPECT_EQ(say("1"), "ab");
  const size_t first_turn = reply().prompt_token_count + reply().token_count;
  say("ab");
  EXPECT_EQ(reply().reused_token_count, first_turn);
  EXPECT_EQ(prompt(),
            (Tokens{kBos, kUser, byte_token('1'), kEnd, kAssistant, kA, kB, kEnd, kUser, kAb, kEnd, kAssistant}));
}

TEST_F(Chat, TheSpaceThatSentencePieceAddsIsNoPartOfAReply) {
  open(
      scripted_model({{kAssistant, kSpace}, {kSpace, kAb}, {kB, kSpace}}).set("tokenizer.ggml.add_space_prefix", true));
  EXPECT_EQ(say("1"), "ab");
  const size_t first_turn = reply().prompt_token_count + reply().token_count;
  say("2");
  EXPECT_EQ(reply().reused_token_count, first_turn);

  EXPECT_OK(complete({kBos, kB}));
  EXPECT_EQ(drain(), (Strings{" ", "ab"}));
}

TEST_F(Chat, AFullContextDropsTheOldestTurnsAndKeepsTheSystemPrompt) {
  session_options.system_prompt = "S";
  session_options.context_length = 32;
  open(model_that_says("k"));
  for (const char* text : {"1", "2", "3", "4"}) say(text);
  EXPECT_EQ(events, Strings{});
  say("5555");
  EXPECT_EQ(events, Strings{"note context_trimmed"});
  EXPECT_EQ(prompt_text(),
            "<s><|system|>S<|end|><|user|>3<|end|><|assistant|>k<|end|><|user|>4<|end|><|assistant|>k<|end|>"
            "<|user|>5555<|end|><|assistant|>");
}

TEST_F(Chat, AReplyThatFillsTheContextGoesOnWithoutOldTurnsAndThenEnds) {
  session_options.context_length = 40;
  open(endless_model());
  options.max_tokens = 20;
  say("1");
  options.max_tokens = SF_DEFAULT;
  // The last token needs no room, as it is never evaluated.
  EXPECT_EQ(say("2"), std::string(40 - 5 + 1, 'x'));
  EXPECT_STREQ(reply().finish_reason, "length");
  EXPECT_EQ(events, (Strings{"note context_trimmed", "note context_full"}));
  options.max_tokens = 1;
  EXPECT_EQ(say("3"), "x");
}

TEST_F(Chat, AMessageThatIsRefusedCostsNoHistory) {
  session_options.context_length = 32;
  open(model_that_says("k"));
  say("1");
  EXPECT_EQ(sf_session_send(session, std::string(50, 'x').c_str(), &options), SF_ERROR_CONTEXT_FULL);
  EXPECT_TRUE(last_error_has("54 tokens") && last_error_has("only 32")) << sf_last_error();
  EXPECT_EQ(sf_session_send(session, "caf\xE9", &options), SF_ERROR_ARGUMENT);
  EXPECT_TRUE(last_error_has("UTF-8"));
  say("2");
  EXPECT_EQ(prompt_text(), "<s><|user|>1<|end|><|assistant|>k<|end|><|user|>2<|end|><|assistant|>");
}

TEST_F(Chat, AnUnfinishedReplyStaysInTheConversationAsFarAsItWasStreamed) {
  open(model_that_says("123"));
  const sf_chunk* chunk = nullptr;
  EXPECT_OK(sf_session_send(session, "first", &options));
  EXPECT_OK(sf_session_next(session, &chunk));
  EXPECT_EQ(reply().finish_reason, nullptr);
  EXPECT_OK(sf_session_send(session, "never answered", &options));
  say("third");
  EXPECT_EQ(prompt_text(), "<s><|user|>first<|end|><|assistant|>1<|end|><|user|>third<|end|><|assistant|>");
}

TEST_F(Chat, RepliesToAHistoryThatWasAppendedAndForgetsItOnRequest) {
  session_options.system_prompt = "S";
  open(model_that_says("k"));
  EXPECT_OK(append("user", "1"));
  EXPECT_OK(append("assistant", "2"));
  EXPECT_OK(append("user", "3"));
  EXPECT_EQ(append("<|system|>", "4"), SF_ERROR_ARGUMENT);
  EXPECT_OK(sf_session_send(session, nullptr, &options));
  EXPECT_EQ(prompt_text(), "<s><|system|>S<|end|><|user|>1<|end|><|assistant|>2<|end|><|user|>3<|end|><|assistant|>");
  drain();
  EXPECT_OK(sf_session_clear(session));
  say("5");
  EXPECT_EQ(prompt_text(), "<s><|system|>S<|end|><|user|>5<|end|><|assistant|>");
  EXPECT_EQ(reply().reused_token_count, 5);
}

TEST_F(Chat, AFileWithoutATemplateGetsItsFamilysWithANote) {
  open(model_that_says("").erase("tokenizer.chat_template"));
  say("Hello");
  say("Again");
  EXPECT_TRUE(prompt_text().starts_with("<s><|user|>\nHello<|end|>\n<|assistant|>\n")) << prompt_text();
  EXPECT_EQ(events, Strings{"note default_chat_template"});
}

TEST_F(Chat, TheUsersTemplateOverridesAndADroppedSystemPromptJoinsTheFirstTurn) {
  session_options.chat_template = "{% for m in messages if m.role != 'system' %}[{{ m.content }}]{% endfor %}";
  session_options.system_prompt = "S";
  open(model_that_says(""));
  say("1");
  EXPECT_EQ(prompt_text(), "<s>[S\n\n1]");
  EXPECT_EQ(events, Strings{"note system_prompt_joined"});
}

TEST_F(Chat, ABrokenTemplateInTheFileStillAllowsCompletion) {
  open(model_that_says("").set("tokenizer.chat_template", "{% for %}"));
  EXPECT_EQ(sf_session_send(session, "?", &options), SF_ERROR_TEMPLATE);
  EXPECT_OK(complete({kA}));
}

TEST_F(Chat, ATemplateThatCannotWorkIsRefusedAtOnce) {
  EXPECT_OK(load(model_that_says("")));
  for (const auto& [source, cause] : {std::pair{"{% for %}", "line 1"},
                                      {"User: {{ prompt }}", "leaves out the user's message"},
                                      {"User: {prompt}", "chatml, gemma, llama2"}}) {
    session_options.chat_template = source;
    EXPECT_EQ(sf_session_create(model, &session_options, &session), SF_ERROR_TEMPLATE);
    EXPECT_TRUE(last_error_has(cause)) << sf_last_error();
  }
}

// Llama 2 opens a reply with two spaces, and its template trims them and puts one.
TEST_F(Chat, RepliesStayInTheCacheWhateverSpacesOpenThem) {
  const int32_t other_space = byte_token(' ');
  for (const char* name : {"llama2", "mistral-v1", "mistral-v3"}) {
    session_options.chat_template = name;
    open(scripted_model({{byte_token(']'), other_space}, {other_space, kSpace}, {kSpace, kAb}})
             .set("tokenizer.ggml.add_space_prefix", true));
    size_t evaluated = 0;
    for (const char* text : {"1", "2", "3"}) {
      EXPECT_EQ(say(text), "ab");
      EXPECT_EQ(reply().reused_token_count, evaluated) << name;
      evaluated = reply().prompt_token_count + reply().token_count;
    }
  }
}

TEST_F(Chat, SpacesThatAUserChangesAreNotTakenFromTheCache) {
  open(model_that_says("k"));
  say(" 1");
  EXPECT_OK(sf_session_clear(session));
  say("  1");
  EXPECT_EQ(prompt_text(), "<s><|user|>  1<|end|><|assistant|>");
}

TEST_F(Chat, ASpaceThatTheTemplateWritesAfterAMarkerIsNotDoubled) {
  session_options.chat_template = "<|user|> {{ messages[0].content }}<|end|>{{ messages[0].content }}";
  open(model_that_says("").set("tokenizer.ggml.add_space_prefix", true));
  say(" a");
  EXPECT_EQ(prompt(), (Tokens{kBos, kUser, kSpace, kSpace, kA, kEnd, kSpace, kSpace, kA}));
}

TEST_F(Chat, ASeedRepeatsAReply) {
  open(random_model());
  options.temperature = 1;
  options.max_tokens = 20;
  options.ignore_stop_tokens = 1;
  const auto sample = [&](int64_t seed) {
    options.seed = seed;
    EXPECT_OK(sf_session_clear(session));
    say("?");
    return Tokens(reply().tokens, reply().tokens + reply().token_count);
  };
  sample(0);  // From here on each reply finds the same prompt in the cache.
  const Tokens unseeded = sample(SF_DEFAULT);
  EXPECT_EQ(sample(reply().seed), unseeded);
  EXPECT_NE(sample(1), sample(2));
}

}  // namespace
}  // namespace surefoot::test
