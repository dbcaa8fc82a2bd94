// Errors, memory and cancellation.

#include "api/boundary.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

namespace surefoot::api {

// A later field in the padding at a struct's end would not change its size, and would be read from older programs.
static_assert(offsetof(sf_model_options, user_data) + sizeof(void*) == sizeof(sf_model_options));
static_assert(offsetof(sf_session_options, isolated) + sizeof(int32_t) == sizeof(sf_session_options));
static_assert(offsetof(sf_reply_options, max_tool_calls) + sizeof(int32_t) == sizeof(sf_reply_options));

namespace {

// Not a string: reporting that memory has run out must take none, and unloading the library must leave no destructor.
thread_local std::array<char, 2048> last_error;

void set_flag(const sf_cancel* cancel, bool raised) {
  static_assert(std::atomic<bool>::is_always_lock_free, "a signal handler may call this");
  const Lease lease(cancel, kind_of<sf_cancel>);
  if (lease.object() != nullptr) *static_cast<sf_cancel*>(lease.object())->raised = raised;
}

}  // namespace

void set_last_error(const char* message) noexcept {
  size_t length = std::min(std::strlen(message), last_error.size() - 1);
  while (length > 0 && (message[length] & 0xC0) == 0x80) --length;  // Never cut inside a character.
  std::memcpy(last_error.data(), message, length);
  last_error[length] = '\0';
}

uint64_t seed_or_new(int64_t seed) {
  if (seed < SF_DEFAULT) fail(SF_ERROR_ARGUMENT, "the seed is negative: {}", seed);
  return seed != SF_DEFAULT ? static_cast<uint64_t>(seed) : std::random_device()();
}

std::span<float> rows_of_logits(float* logits, size_t floats, size_t logit_count, size_t tokens) {
  if (floats % logit_count != 0) {
    fail(SF_ERROR_ARGUMENT, "{} floats are no whole number of rows of {} logits", floats, logit_count);
  }
  if (const size_t rows = floats / logit_count; rows > tokens) {
    fail(SF_ERROR_ARGUMENT, "{} rows of logits cannot come from {} tokens", rows, tokens);
  }
  return required_array(logits, floats, "logits");
}

void* hand_over(const void* data, size_t bytes) {
  auto* copy = static_cast<char*>(std::malloc(bytes + 1));
  if (copy == nullptr) throw std::bad_alloc();
  *std::copy_n(static_cast<const char*>(data), bytes, copy) = '\0';
  return copy;
}

}  // namespace surefoot::api

using namespace surefoot::api;

const char* sf_last_error() { return last_error.data(); }

const char* sf_version() { return SUREFOOT_VERSION; }

void sf_free(void* memory) { std::free(memory); }

sf_status sf_cancel_create(sf_cancel** cancel) {
  return attempt([&] {
    sf_cancel*& result = output(cancel, "cancel");
    result = handle_to(new sf_cancel);
  });
}

void sf_cancel_raise(sf_cancel* cancel) { set_flag(cancel, true); }

void sf_cancel_reset(sf_cancel* cancel) { set_flag(cancel, false); }

void sf_cancel_free(sf_cancel* cancel) { free_handle(cancel); }
