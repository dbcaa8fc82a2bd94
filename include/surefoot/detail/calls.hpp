// Errors, callbacks and cancelling, which all calls share. Include surefoot.hpp, of which this is a part.
#ifndef SUREFOOT_DETAIL_CALLS_HPP
#define SUREFOOT_DETAIL_CALLS_HPP

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "surefoot/surefoot.h"

// The inline namespace keeps these symbols apart from the library's own, should both be linked into one program.
namespace surefoot::inline v1 {

class Error : public std::runtime_error {
 public:
  Error(sf_status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] sf_status status() const noexcept { return status_; }

 private:
  sf_status status_;
};

using Token = sf_token;

struct Event {
  std::string kind;
  std::string code;
  std::string device;
  std::string reason;
};

using EventCallback = std::function<void(const Event&)>;
using ProgressCallback = std::function<void(uint64_t done, uint64_t total)>;
using TextCallback = std::function<void(std::string_view text)>;

namespace detail {

template <auto Free>
struct Deleter {
  template <class Held>
  void operator()(Held* held) const noexcept {
    Free(held);
  }
};

template <class Held, auto Free = sf_free>
using Owned = std::unique_ptr<Held, Deleter<Free>>;

inline void check(sf_status status) {
  if (status != SF_OK) throw Error(status, sf_last_error());
}

// The C ABI would silently end the text at a NUL.
inline const char* c_string(const std::string& text) {
  if (text.find('\0') != std::string::npos) throw Error(SF_ERROR_ARGUMENT, "the text holds a NUL character");
  return text.c_str();
}

inline const char* c_string(const std::optional<std::string>& text) { return text ? c_string(*text) : nullptr; }

// What a `user_data` points to.
struct Callbacks {
  ProgressCallback on_progress;
  EventCallback on_event;
  TextCallback on_thinking{};
  std::exception_ptr exception = nullptr;
  uint64_t replies = 0;  // That a session has begun.

  static void progress(void* user_data, uint64_t done, uint64_t total) noexcept {
    auto& self = *static_cast<Callbacks*>(user_data);
    if (self.on_progress) self.guard([&] { self.on_progress(done, total); });
  }

  static void event(void* user_data, const sf_event* event) noexcept {
    auto& self = *static_cast<Callbacks*>(user_data);
    if (self.on_event) self.guard([&] { self.on_event({event->kind, event->code, event->device, event->reason}); });
  }

  template <class Call>
  void guard(const Call& call) noexcept {
    try {
      if (!exception) call();
    } catch (...) {
      exception = std::current_exception();
    }
  }

  // Ends a call that may have run the callbacks.
  void finish(sf_status status) {
    if (exception) std::rethrow_exception(std::exchange(exception, nullptr));
    check(status);
  }
};

}  // namespace detail

inline std::string_view version() noexcept { return sf_version(); }

// Must outlive the calls and the replies whose options name it.
class Cancel {
 public:
  Cancel() {
    sf_cancel* cancel = nullptr;
    detail::check(sf_cancel_create(&cancel));
    handle_.reset(cancel);
  }

  // Safe from any thread and from a signal handler.
  void raise() noexcept { sf_cancel_raise(get()); }
  void reset() noexcept { sf_cancel_reset(get()); }

  [[nodiscard]] sf_cancel* get() const noexcept { return handle_.get(); }

 private:
  detail::Owned<sf_cancel, sf_cancel_free> handle_;
};

}  // namespace surefoot::inline v1

#endif  // SUREFOOT_DETAIL_CALLS_HPP
