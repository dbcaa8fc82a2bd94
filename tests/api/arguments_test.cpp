// A null pointer or a struct of the wrong size is an error that names it, in every call.

#include <limits>
#include <tuple>

#include "api/chat_rig.h"
#include "api/toy_whisper.h"
#include "surefoot/compute.h"
#include "surefoot/speech.h"
#include "surefoot/verify.h"

namespace surefoot::test {
namespace {

template <size_t Index, typename Call, typename... Arguments>
void expect_refusals_of(Call* call, std::tuple<Arguments...> arguments, const char* name) {
  using Argument = std::tuple_element_t<Index, std::tuple<Arguments...>>;
  const auto expect_refused = [&](const char* cause) {
    EXPECT_EQ(std::apply(call, arguments), SF_ERROR_ARGUMENT) << name << ", argument " << Index;
    EXPECT_TRUE(last_error_has(cause)) << name << ", argument " << Index << ": " << sf_last_error();
  };
  Argument& argument = std::get<Index>(arguments);
  if constexpr (requires { argument->size = 0; }) {
    const size_t size = argument->size;
    for (const size_t wrong : {size_t{0}, size - 1, size - 8, size + 8, SIZE_MAX}) {
      if (std::is_same_v<Argument, sf_session_options*> && wrong == size - 8) continue;  // Release 1.0's.
      argument->size = wrong;
      expect_refused("`size`");
    }
    argument->size = size;
  }
  constexpr bool kIsOptions = requires { argument->size = 0; } && !std::is_same_v<Argument, sf_message*> &&
                              !std::is_same_v<Argument, sf_audio*>;
  if constexpr (std::is_pointer_v<Argument> && !kIsOptions) {
    argument = nullptr;
    expect_refused("NULL");
  }
}

// Spoils each of a sound call's arguments in turn. One that may be null is given as `nullptr`.
template <typename Call, typename... Arguments>
void expect_refusals(const char* name, Call* call, Arguments... arguments) {
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    (expect_refusals_of<Index>(call, std::tuple(arguments...), name), ...);
  }(std::index_sequence_for<Arguments...>());
}

#define EXPECT_REFUSALS(call, ...) expect_refusals(#call, call, __VA_ARGS__)

class Arguments : public ChatRig {
 protected:
  Arguments() { open(scripted_model({{kAssistant, kA}})); }

  char* json = nullptr;
  int32_t answer = 0;
  sf_token token = 1;
};

TEST_F(Arguments, OfModelsAndDevices) {
  sf_model* other = nullptr;
  sf_cancel* cancel = nullptr;
  const sf_model_info* info = nullptr;
  sf_verify_options verify_options = SF_VERIFY_OPTIONS_INIT;
  EXPECT_REFUSALS(sf_cancel_create, &cancel);
  EXPECT_REFUSALS(sf_model_load, path.c_str(), &model_options, &other);
  EXPECT_REFUSALS(sf_model_get_info, model, &info);
  EXPECT_REFUSALS(sf_model_get_profile, model, &json);
  EXPECT_REFUSALS(sf_model_get_timeline, model, &json);
  EXPECT_REFUSALS(sf_inspect, path.c_str(), &json);
  EXPECT_REFUSALS(sf_devices, nullptr, &model_options, &json);
  EXPECT_REFUSALS(sf_plan, nullptr, &model_options, &json);
  EXPECT_REFUSALS(sf_has_gpu, &model_options, &answer);
  EXPECT_REFUSALS(sf_forget_devices, &model_options);
  EXPECT_REFUSALS(sf_verify, path.c_str(), &model_options, &verify_options, nullptr, nullptr);
  EXPECT_REFUSALS(sf_compare_traces, path.c_str(), path.c_str(), nullptr, nullptr);
}

TEST_F(Arguments, OfTokenizers) {
  sf_tokenizer* tokenizer = nullptr;
  sf_token* tokens = nullptr;
  size_t count = 0;
  EXPECT_REFUSALS(sf_tokenizer_load, path.c_str(), &tokenizer);
  EXPECT_REFUSALS(sf_model_get_tokenizer, model, &tokenizer);
  EXPECT_OK(sf_model_get_tokenizer(model, &tokenizer));
  EXPECT_REFUSALS(sf_tokenize, tokenizer, "?", 1, 0, &tokens, &count);
  EXPECT_REFUSALS(sf_detokenize, tokenizer, &token, 1, &json, &count);
  sf_tokenizer_free(tokenizer);
}

TEST_F(Arguments, OfSessions) {
  sf_session* other = nullptr;
  sf_message message{sizeof message, "user", "?"};
  const sf_chunk* chunk = nullptr;
  const sf_reply* latest = nullptr;
  std::vector<float> logits(kTinyTokens);
  EXPECT_REFUSALS(sf_session_create, model, &session_options, &other);
  EXPECT_REFUSALS(sf_session_append, session, &message);
  EXPECT_REFUSALS(sf_session_send, session, nullptr, &options);
  EXPECT_REFUSALS(sf_session_complete, session, &token, 1, &options);
  EXPECT_REFUSALS(sf_session_next, session, &chunk);
  EXPECT_REFUSALS(sf_session_stop, session);
  EXPECT_REFUSALS(sf_session_get_reply, session, &latest);
  EXPECT_REFUSALS(sf_session_evaluate, session, &token, 1, &options, logits.data(), logits.size());
  EXPECT_REFUSALS(sf_session_clear, session);
  EXPECT_EQ(say("hello"), "a");
}

TEST_F(Arguments, OfAnEarlierReleaseAreReadOnlyAsFarAsTheyGo) {
  sf_message message{offsetof(sf_message, tool_calls), "user", "?", nullptr, 7, "none of ours"};
  EXPECT_OK(sf_session_append(session, &message));
  options.size = offsetof(sf_reply_options, presence_penalty);
  options.presence_penalty = std::numeric_limits<float>::infinity();
  EXPECT_EQ(say("hello"), "a");
}

TEST_F(Arguments, OfTranscribersAndAudioFiles) {
  close();
  EXPECT_OK(sf_model_load(to_utf8(write_toy_whisper(folder)).c_str(), &model_options, &model));
  sf_transcriber_options transcriber_options = SF_TRANSCRIBER_OPTIONS_INIT;
  sf_audio_file_options file_options = SF_AUDIO_FILE_OPTIONS_INIT;
  sf_transcriber* transcriber = nullptr;
  const sf_transcriber_info* info = nullptr;
  sf_audio audio = SF_AUDIO_INIT;
  sf_audio_file* file = nullptr;
  const sf_audio* block = nullptr;
  std::vector<float> logits(kToyVocabulary);
  EXPECT_REFUSALS(sf_transcriber_create, model, &transcriber_options, &transcriber);
  EXPECT_OK(sf_transcriber_create(model, nullptr, &transcriber));
  EXPECT_REFUSALS(sf_transcriber_push, transcriber, &audio);
  EXPECT_REFUSALS(sf_transcriber_push_file, transcriber, path.c_str());
  EXPECT_REFUSALS(sf_transcriber_flush, transcriber);
  EXPECT_REFUSALS(sf_transcriber_get_info, transcriber, &info);
  EXPECT_REFUSALS(sf_transcriber_evaluate, transcriber, &token, 1, logits.data(), logits.size());
  EXPECT_REFUSALS(sf_audio_file_open, path.c_str(), &file_options, &file);
  EXPECT_REFUSALS(sf_audio_file_read, file, &block);
  sf_transcriber_free(transcriber);
}

TEST_F(Arguments, OfTensors) {
  sf_compute_options compute_options = SF_COMPUTE_OPTIONS_INIT;
  sf_compute* compute = nullptr;
  const sf_compute_info* info = nullptr;
  sf_tensor* x = nullptr;
  const size_t shape[] = {1, 1};
  float value = 0;
  const sf_post_op relu{SF_POST_RELU};
  EXPECT_REFUSALS(sf_compute_create, &compute_options, &compute);
  EXPECT_OK(sf_compute_create(nullptr, &compute));
  EXPECT_REFUSALS(sf_compute_get_info, compute, &info);
  EXPECT_REFUSALS(sf_tensor_create, compute, SF_TYPE_F32, shape, 2, &x);
  EXPECT_REFUSALS(sf_tensor_wrap, compute, SF_TYPE_F32, shape, 2, &value, &x);
  EXPECT_REFUSALS(sf_tensor_wrap_const, compute, SF_TYPE_F32, shape, 2, &value, &x);
  EXPECT_OK(sf_tensor_create(compute, SF_TYPE_F32, shape, 2, &x));
  EXPECT_REFUSALS(sf_tensor_write, x, &value, sizeof value);
  EXPECT_REFUSALS(sf_tensor_read, x, &value, sizeof value);
  EXPECT_REFUSALS(sf_binary, SF_BINARY_ADD, x, x, &relu, 1, x);
  EXPECT_REFUSALS(sf_matmul, x, x, 0, &relu, 1, x);
  EXPECT_REFUSALS(sf_softmax, x, x);
  EXPECT_REFUSALS(sf_layer_norm, x, nullptr, nullptr, 1.0F, x);
  EXPECT_REFUSALS(sf_rms_norm, x, nullptr, nullptr, 1.0F, x);
  sf_tensor_free(x);
  sf_compute_free(compute);
}

}  // namespace
}  // namespace surefoot::test
