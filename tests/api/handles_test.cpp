// Handles that an app misuses give an error, and never end its process.

#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "api/chat_rig.h"
#include "surefoot/compute.h"
#include "surefoot/speech.h"

namespace surefoot::test {
namespace {

class Handles : public ChatRig {
 protected:
  Handles() { open(scripted_model({{kAssistant, kA}})); }

  // Runs `action` from inside a call on the session.
  sf_status during_a_step(std::function<void()> action) {
    options.user_data = &action;
    options.on_progress = [](void* own, uint64_t, uint64_t) {
      if (auto& pending = *static_cast<std::function<void()>*>(own)) std::exchange(pending, {})();
    };
    EXPECT_OK(sf_session_send(session, "hello", &options));
    const sf_chunk* chunk = nullptr;
    const sf_status status = sf_session_next(session, &chunk);
    EXPECT_FALSE(action);
    return status;
  }
};

void expect_stale(sf_status status, std::string_view name) {
  EXPECT_EQ(status, SF_ERROR_ARGUMENT);
  EXPECT_TRUE(last_error_has(formatted("`{}` has been freed", name))) << sf_last_error();
}

TEST_F(Handles, AFreedOneIsAnErrorEvenOnceOthersHaveTakenItsPlace) {
  sf_session* stale_session = session;
  sf_model* stale_model = model;
  open(scripted_model({{kAssistant, kA}}));
  sf_session* unused = nullptr;
  expect_stale(sf_session_clear(stale_session), "session");
  expect_stale(sf_session_create(stale_model, nullptr, &unused), "model");
  session_options.draft_model = stale_model;
  expect_stale(sf_session_create(model, &session_options, &unused), "draft_model");
  sf_session_free(stale_session);
  sf_model_free(stale_model);
  EXPECT_EQ(say("hello"), "a");
}

TEST_F(Handles, AFreedCancelFlagRaisesNoOther) {
  sf_cancel* stale = nullptr;
  EXPECT_OK(sf_cancel_create(&stale));
  sf_cancel_free(stale);
  EXPECT_OK(sf_cancel_create(&options.cancel));
  sf_cancel_raise(stale);
  EXPECT_EQ(say("hello"), "a");
  sf_cancel_free(options.cancel);
  expect_stale(sf_session_send(session, "hello", &options), "cancel");
}

TEST_F(Handles, OneOfAnotherKindOrAnyAddressIsAnError) {
  int anything = 0;
  for (void* wrong : {static_cast<void*>(model), static_cast<void*>(&anything)}) {
    const sf_audio* audio = nullptr;
    auto* tensor = static_cast<sf_tensor*>(wrong);
    expect_stale(sf_session_clear(static_cast<sf_session*>(wrong)), "session");
    expect_stale(sf_transcriber_flush(static_cast<sf_transcriber*>(wrong)), "transcriber");
    expect_stale(sf_audio_file_read(static_cast<sf_audio_file*>(wrong), &audio), "file");
    expect_stale(sf_tensor_read(tensor, &anything, sizeof anything), "tensor");
    sf_session_free(static_cast<sf_session*>(wrong));
  }
  const sf_model_info* info = nullptr;
  EXPECT_OK(sf_model_get_info(model, &info));
}

TEST_F(Handles, ASessionInUseRefusesOtherThreadsAndItsOwnCallbacks) {
  EXPECT_OK(during_a_step([&] {
    std::thread([&] {
      EXPECT_EQ(sf_session_clear(session), SF_ERROR_ARGUMENT);
      EXPECT_TRUE(last_error_has("another thread is using the session"));
    }).join();
    EXPECT_EQ(sf_session_clear(session), SF_ERROR_ARGUMENT);
    EXPECT_TRUE(last_error_has("a callback cannot use its own session"));
  }));
  std::thread([&] { EXPECT_OK(sf_session_clear(session)); }).join();
}

TEST_F(Handles, ACallGoesOnWhenItsHandlesAreFreed) {
  EXPECT_OK(during_a_step([&] {
    sf_session_free(session);
    sf_model_free(model);
  }));
  expect_stale(sf_session_clear(session), "session");
}

TEST_F(Handles, ThreadsThatMakeUseAndFreeThemAtOnceEachGetTheirOwn) {
  constexpr size_t kEach = 1500;  // Past the slots that the library starts with.
  std::atomic<sf_tokenizer*> latest = nullptr;
  const auto work = [&] {
    std::vector<sf_tokenizer*> made(kEach);
    for (sf_tokenizer*& one : made) {
      sf_tokenizer* passing = nullptr;
      EXPECT_OK(sf_model_get_tokenizer(model, &one));
      EXPECT_OK(sf_model_get_tokenizer(model, &passing));
      sf_tokenizer_free(latest.exchange(passing));
      sf_token* tokens = nullptr;
      size_t count = 0;
      const sf_status status = sf_tokenize(latest, "?", 1, 0, &tokens, &count);
      EXPECT_TRUE(status == SF_OK ? tokens[count - 1] == byte_token('?') : last_error_has("has been freed"));
      sf_free(tokens);
    }
    return made;
  };
  std::array<std::future<std::vector<sf_tokenizer*>>, 3> threads;
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  std::set<sf_tokenizer*> all;
  for (auto& thread : threads) std::ranges::copy(thread.get(), std::inserter(all, all.end()));
  EXPECT_EQ(all.size(), threads.size() * kEach);
  std::ranges::for_each(all, sf_tokenizer_free);
  sf_tokenizer_free(latest);
}

}  // namespace
}  // namespace surefoot::test
