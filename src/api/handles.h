// The handles of the C ABI. They are numbers and not addresses, so one that was freed, or is of another kind, is an
// error and no crash. A call holds its handles until it returns: freeing one meanwhile takes effect then.
#pragma once

#include <atomic>
#include <memory>
#include <thread>
#include <tuple>
#include <type_traits>

#include "base/error.h"

namespace surefoot::api {

struct HandleKind {
  void (*destroy)(void* object);
};

struct HandleSlot;

// Keeps a handle's object alive. It takes no lock, so a signal handler or a forked child may have one.
class Lease {
 public:
  Lease(const void* handle, const HandleKind& kind) noexcept;
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  // Null unless the handle is a live one of that kind.
  [[nodiscard]] void* object() const { return object_; }
  void retire() const;

 private:
  HandleSlot* slot_ = nullptr;
  void* object_ = nullptr;
};

void* number_object(void* object, const HandleKind& kind);

// Its address is its identity. It is not constant, or a linker might merge two.
template <typename Object>
inline HandleKind kind_of{[](void* object) { delete static_cast<Object*>(object); }};

// Takes over what `new` made.
template <typename Object>
Object* handle_to(Object* made) {
  std::unique_ptr<Object> object(made);
  void* handle = number_object(object.get(), kind_of<Object>);
  std::ignore = object.release();
  return static_cast<Object*>(handle);
}

template <typename Object>
void free_handle(Object* handle) {
  Lease(handle, kind_of<Object>).retire();
}

// The object of an argument, for as long as this lives.
template <typename Object>
class Held {
 public:
  Held(Object* handle, const char* name) : lease_(handle, kind_of<std::remove_const_t<Object>>) {
    if (handle == nullptr) fail(SF_ERROR_ARGUMENT, "the argument `{}` is NULL", name);
    if (lease_.object() == nullptr) fail(SF_ERROR_ARGUMENT, "`{}` has been freed, or is no handle of its kind", name);
  }

  Object* operator->() const { return static_cast<Object*>(lease_.object()); }
  Object& operator*() const { return *operator->(); }

 private:
  Lease lease_;
};

enum class InCallbacks : bool { kRefused, kAllowed };

// The same, for an object that belongs to one thread at a time. It has an atomic `user`.
template <typename Object>
class HeldAlone : public Held<Object> {
 public:
  HeldAlone(Object* handle, const char* name, InCallbacks in_callbacks = InCallbacks::kRefused)
      : Held<Object>(handle, name) {
    const std::thread::id caller = std::this_thread::get_id();
    if ((*this)->user.compare_exchange_strong(user_before_, caller)) return;
    if (user_before_ != caller) fail(SF_ERROR_ARGUMENT, "another thread is using the {}", name);
    if (in_callbacks == InCallbacks::kRefused) fail(SF_ERROR_ARGUMENT, "a callback cannot use its own {}", name);
  }
  ~HeldAlone() { (*this)->user = user_before_; }
  HeldAlone(const HeldAlone&) = delete;
  HeldAlone& operator=(const HeldAlone&) = delete;

 private:
  std::thread::id user_before_;
};

using CurrentUser = std::atomic<std::thread::id>;

}  // namespace surefoot::api
