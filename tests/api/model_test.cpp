// Loading, evaluating, cancelling and misusing the C ABI.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <future>
#include <thread>

#include "api/chat_rig.h"

namespace surefoot::test {
namespace {

using Api = ChatRig;

Tokens some_tokens(size_t count, sf_token stride = 7) {
  Tokens tokens(count);
  for (size_t i = 0; i < count; ++i) tokens[i] = static_cast<sf_token>(i * stride % kTinyTokens);
  return tokens;
}

std::vector<float> logits_of(sf_session* session, const Tokens& tokens, size_t rows) {
  std::vector<float> logits(rows * kTinyTokens);
  EXPECT_OK(sf_session_evaluate(session, tokens.data(), tokens.size(), nullptr, logits.data(), logits.size()));
  return logits;
}

// Logits are about 1. Keys and values are halves, and a different order of sums can tip one's rounding by 2^-11.
void expect_same_logits(std::span<const float> actual, std::span<const float> expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) ASSERT_NEAR(actual[i], expected[i], 0x1p-8) << "logit " << i;
}

TEST_F(Api, LogitsMatchTheReferenceHoweverTheStepsAreCut) {
  const Tokens tokens = some_tokens(600);
  model_options.device = "reference";
  open(random_model());
  const std::vector<float> expected = logits_of(session, tokens, 200);

  model_options.device = "cpu";
  open(random_model());
  expect_same_logits(logits_of(session, tokens, 200), expected);
  logits_of(session, some_tokens(500, 11), 0);
  for (size_t length = 401; length <= 600; length += length < 420 ? 1 : 45) {
    expect_same_logits(logits_of(session, {tokens.data(), tokens.data() + length}, 1),
                       std::span(expected).subspan((length - 401) * kTinyTokens, kTinyTokens));
  }
}

TEST_F(Api, SessionsOnSeveralThreadsShareAModelThatIsFreedFirst) {
  open(random_model());
  std::vector<std::vector<float>> expected;
  std::vector<sf_session*> sessions(3);
  for (size_t i = 0; i < sessions.size(); ++i) {
    expected.push_back(logits_of(session, some_tokens(130, 3 + i), 1));
    EXPECT_OK(sf_session_create(model, nullptr, &sessions[i]));
  }
  close();
  std::filesystem::remove(to_path(path));

  std::vector<std::jthread> threads;
  threads.reserve(sessions.size());
  for (size_t i = 0; i < sessions.size(); ++i) {
    threads.emplace_back([&, i] {
      for (size_t length = 100; length < 130; ++length) logits_of(sessions[i], some_tokens(length, 3 + i), 1);
      expect_same_logits(logits_of(sessions[i], some_tokens(130, 3 + i), 1), expected[i]);
      sf_session_free(sessions[i]);
    });
  }
}

TEST_F(Api, ALongPromptIsCancelledFromAnotherThreadAndARetryReusesTheWork) {
  for (const char* device : {"cpu", "reference"}) {
    model_options.device = device;
    open(random_model());
    // The prompt cannot get past its second step until the other thread is on its way to cancel.
    struct Watch {
      std::promise<void> under_way;
      std::promise<void> noticed;
    } watch;
    EXPECT_OK(sf_cancel_create(&options.cancel));
    options.user_data = &watch;
    options.on_progress = [](void* data, uint64_t done, uint64_t total) {
      EXPECT_EQ(total, 4004);
      if (done != 512) return;
      static_cast<Watch*>(data)->under_way.set_value();
      static_cast<Watch*>(data)->noticed.get_future().wait();
    };
    auto raised = std::async(std::launch::async, [&] {
      watch.under_way.get_future().wait();
      sf_cancel_raise(options.cancel);
      watch.noticed.set_value();
      return std::chrono::steady_clock::now();
    });

    const std::string text(4000, 'x');
    const sf_chunk* chunk = nullptr;
    EXPECT_OK(sf_session_send(session, text.c_str(), &options));
    EXPECT_EQ(sf_session_next(session, &chunk), SF_CANCELLED);
    EXPECT_LT(std::chrono::steady_clock::now() - raised.get(), std::chrono::milliseconds(200));
    EXPECT_STREQ(reply().finish_reason, "cancelled");

    sf_cancel_free(std::exchange(options.cancel, nullptr));
    EXPECT_OK(sf_session_send(session, text.c_str(), nullptr));
    EXPECT_EQ(reply().prompt_token_count, 4004);
    EXPECT_EQ(reply().reused_token_count, 512);
  }
}

TEST_F(Api, LoadingReportsProgressAndCanBeCancelled) {
  struct Watch {
    sf_cancel* cancel = nullptr;
    std::vector<uint64_t> done;
  } watch;
  model_options.on_event = nullptr;
  model_options.user_data = &watch;
  model_options.on_progress = [](void* data, uint64_t done, uint64_t total) {
    static_cast<Watch*>(data)->done.push_back(done);
    if (done > total / 2) sf_cancel_raise(static_cast<Watch*>(data)->cancel);
  };
  EXPECT_OK(load(random_model()));
  const sf_model_info* info = nullptr;
  EXPECT_OK(sf_model_get_info(model, &info));
  EXPECT_TRUE(std::ranges::is_sorted(watch.done));
  EXPECT_EQ(watch.done.back(), info->weight_bytes);

  EXPECT_OK(sf_cancel_create(&watch.cancel));
  model_options.cancel = watch.cancel;
  EXPECT_EQ(load(random_model()), SF_CANCELLED);
  EXPECT_EQ(model, nullptr);
  sf_cancel_free(watch.cancel);
}

TEST_F(Api, QuantisingShrinksWhatItCanAndNotesTheRest) {
  const auto weight_bytes = [&](const char* quantize) {
    model_options.quantize = quantize;
    const sf_model_info* info = nullptr;
    EXPECT_OK(load(random_model()));
    EXPECT_OK(sf_model_get_info(model, &info));
    return info->weight_bytes;
  };
  constexpr uint64_t kNorms = uint64_t{5} * 32 * 4;
  constexpr uint64_t kTokenRows = 2 * kTinyTokens;
  constexpr uint64_t kLayerRows = uint64_t{2} * 192;
  EXPECT_EQ(weight_bytes(nullptr), kNorms + ((kTokenRows + kLayerRows) * 128));
  EXPECT_EQ(weight_bytes("q8_0"), kNorms + ((kTokenRows + kLayerRows) * 34));
  EXPECT_EQ(weight_bytes("q4_0"), kNorms + (kTokenRows * 34) + (kLayerRows * 18));
  EXPECT_EQ(std::ranges::count(events, "note not_quantized"), 0);
  EXPECT_OK(load(scripted_model({})));  // Its width does not divide by 32.
  EXPECT_EQ(std::ranges::count(events, "note not_quantized"), 1);
  model_options.quantize = "q3_k";
  EXPECT_EQ(load(random_model()), SF_ERROR_ARGUMENT);
}

TEST_F(Api, TensorsThatDisagreeWithTheConfigurationAreNamed) {
  EXPECT_EQ(load(random_model().set("llama.feed_forward_length", 64U)), SF_ERROR_CORRUPT);
  EXPECT_TRUE(last_error_has("blk.0.ffn_gate.weight has the shape [32, 32]") && last_error_has("[64, 32]"))
      << sf_last_error();
  EXPECT_EQ(load(random_model().set("llama.block_count", 3U)), SF_ERROR_CORRUPT);
  EXPECT_TRUE(last_error_has("blk.2.attn_norm.weight is missing")) << sf_last_error();
  EXPECT_EQ(load(random_model().add_tensor("blk.0.attn_q_norm.weight", {8}, std::vector<float>(8))),
            SF_ERROR_UNSUPPORTED);
  EXPECT_TRUE(last_error_has("blk.0.attn_q_norm.weight")) << sf_last_error();
}

TEST_F(Api, NanLogitsAreAnErrorAndNotAReply) {
  std::vector<float> bias(32);
  bias[5] = NAN;
  model_options.quantize = "q4_0";
  open(random_model().add_tensor("blk.0.ffn_up.bias", {32}, bias));
  const sf_chunk* chunk = nullptr;
  EXPECT_OK(sf_session_send(session, "?", &options));
  EXPECT_EQ(sf_session_next(session, &chunk), SF_ERROR_NUMERIC);
  EXPECT_TRUE(last_error_has("NaN"));
  EXPECT_STREQ(reply().finish_reason, "error");
  EXPECT_EQ(reply().length, 0);
}

TEST_F(Api, ItsThreadsLeaveSignalsToTheHost) {
  open(random_model());
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
  kill(getpid(), SIGTERM);  // Any thread that has not blocked it would end the process.
  logits_of(session, some_tokens(3), 1);
  int received = 0;
  sigwait(&wanted, &received);
  pthread_sigmask(SIG_UNBLOCK, &wanted, nullptr);
  EXPECT_EQ(received, SIGTERM);
}

TEST_F(Api, AForkedChildGetsAnErrorAndNotAHang) {
  open(random_model());
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const sf_token token = kA;
    const sf_status status = sf_session_evaluate(session, &token, 1, nullptr, nullptr, 0);
    close();
    _exit(status);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status));
  EXPECT_EQ(WEXITSTATUS(status), SF_ERROR_DEVICE);
}

TEST_F(Api, MisuseIsAnErrorThatNamesTheArgument) {
  open(random_model());
  sf_model* other = model;
  const sf_chunk* chunk = nullptr;
  const sf_token tokens[] = {1, kTinyTokens};
  float logits[2 * kTinyTokens];
  const auto refused = [](sf_status status, std::string_view cause) {
    EXPECT_EQ(status, SF_ERROR_ARGUMENT) << cause;
    EXPECT_TRUE(last_error_has(cause)) << sf_last_error();
  };
  refused(sf_model_load(nullptr, nullptr, &other), "`path`");
  EXPECT_EQ(other, nullptr);
  refused(sf_model_load(path.c_str(), nullptr, nullptr), "`model`");
  refused(sf_session_send(nullptr, "?", nullptr), "`session`");
  refused(sf_session_next(session, &chunk), "no reply");
  refused(sf_session_send(session, nullptr, nullptr), "no message");
  refused(sf_session_evaluate(session, tokens, 2, nullptr, logits, kTinyTokens), "token 267");
  refused(sf_session_evaluate(session, tokens, 1, nullptr, logits, size_t{2} * kTinyTokens), "2 rows");
  refused(sf_session_evaluate(session, tokens, 1, nullptr, logits, kTinyTokens - 1), "no whole number of rows");
  refused(sf_session_evaluate(session, tokens, 1, nullptr, nullptr, kTinyTokens), "`logits`");
  options.top_p = 2;
  refused(sf_session_send(session, "?", &options), "top");
  options.size = 0;
  refused(sf_session_send(session, "?", &options), "_INIT");
  model_options.threads = -1;
  refused(load(random_model()), "thread count");
  model_options.gpu_layers = -2;
  refused(load(random_model()), "gpu_layers");
}

TEST_F(Api, TheHeadersAndTheLibraryHaveOneVersion) {
  EXPECT_EQ(sf_version(), formatted("{}.{}.{}", SF_VERSION_MAJOR, SF_VERSION_MINOR, SF_VERSION_PATCH));
}

}  // namespace
}  // namespace surefoot::test
