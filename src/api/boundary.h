// What every function of the C ABI needs: the handles, checked arguments, and errors as statuses.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstring>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>

#include "api/handles.h"
#include "base/guard.h"
#include "runtime/control.h"
#include "tasks/model.h"

struct sf_cancel {
  std::shared_ptr<std::atomic<bool>> raised = std::make_shared<std::atomic<bool>>(false);
};

struct sf_model {
  std::shared_ptr<const surefoot::Model> model;
  // One for each placement that the app has asked about, since each lives as long as the handle.
  mutable std::mutex mutex;
  mutable std::list<std::pair<surefoot::Executor::Whereabouts, sf_model_info>> infos;
};

namespace surefoot::api {

void set_last_error(const char* message) noexcept;

template <typename Action>
sf_status attempt(const Action& action) noexcept {
  return guarded(action, set_last_error);
}

template <typename Pointee>
Pointee* required(Pointee* pointer, const char* name) {
  if (pointer == nullptr) fail(SF_ERROR_ARGUMENT, "the argument `{}` is NULL", name);
  return pointer;
}

// An empty one may be NULL.
template <typename Element>
std::span<Element> required_array(Element* first, size_t count, const char* name) {
  return {count > 0 ? required(first, name) : first, count};
}

// An argument that takes a result. It is cleared first, so that a failed call leaves nothing to free.
template <typename Value>
Value& output(Value* pointer, const char* name) {
  return *required(pointer, name) = Value{};
}

// The size of a struct in release 1.0.
template <typename Options>
inline constexpr size_t kFirstSize = sizeof(Options);
template <>
inline constexpr size_t kFirstSize<sf_session_options> = offsetof(sf_session_options, keep_all_turns);
template <>
inline constexpr size_t kFirstSize<sf_reply_options> = offsetof(sf_reply_options, presence_penalty);
template <>
inline constexpr size_t kFirstSize<sf_message> = offsetof(sf_message, tool_calls);

// The caller's options, or the defaults for NULL and for the fields that came after the caller's release.
template <typename Options>
Options read_options(const Options* given, Options defaults) {
  if (given == nullptr) return defaults;
  const bool is_first_release = given->size == kFirstSize<Options>;
  if (given->size != sizeof(Options) && !is_first_release) {
    fail(SF_ERROR_ARGUMENT, "the struct's `size` is {}, not {}; {}", given->size, sizeof(Options),
         given->size < sizeof(Options) ? "start options from their SF_..._INIT"
                                       : "the program was built for a newer Surefoot than this one");
  }
  std::memcpy(&defaults, given, given->size);
  return defaults;
}

inline std::shared_ptr<std::atomic<bool>> flag_of(sf_cancel* cancel) {
  return cancel != nullptr ? Held(cancel, "cancel")->raised : nullptr;
}

template <typename Options>
Control control_of(const Options& options) {
  return {flag_of(options.cancel), options.on_progress, options.user_data};
}

inline std::optional<std::string> optional_text(const char* text) {
  return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
}

inline std::optional<bool> flag_or_default(int32_t flag) {
  return flag == SF_DEFAULT ? std::nullopt : std::optional(flag != 0);
}

uint64_t seed_or_new(int64_t seed);

// The caller's room for the logits of the last of so many tokens.
std::span<float> rows_of_logits(float* logits, size_t floats, size_t logit_count, size_t tokens);

// Checked, and with what the environment sets.
ModelOptions model_options(const sf_model_options* given);

std::shared_ptr<const Network> network_at(const char* path, const ModelOptions& options);

// A copy for the caller to pass to sf_free, followed by a NUL.
void* hand_over(const void* data, size_t bytes);

inline char* hand_over(std::string_view text) { return static_cast<char*>(hand_over(text.data(), text.size())); }

}  // namespace surefoot::api
