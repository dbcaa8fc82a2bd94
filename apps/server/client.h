// Whether anybody still waits for a connection's answers. The thread that serves it sleeps here when it has to wait its
// turn, so that it hears of that at once. Any thread may call.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <surefoot/surefoot.hpp>
#include <utility>

#include "server/failure.h"

namespace surefoot::server {

class Client {
 public:
  enum class State { kPresent, kLeft, kDismissed };

  [[nodiscard]] State state() const { return state_; }
  // For the library's calls on this client's behalf.
  Cancel& cancel() { return cancel_; }

  void drop(State why) {
    state_ = why;
    cancel_.raise();
    wake();
  }

  void require_present() const {
    // One that has closed only its own direction can still read this.
    if (state_ == State::kLeft) throw Failure(400, "client_closed", "the client closed its side of the connection");
    if (state_ == State::kDismissed) throw Failure(503, "shutting_down", "the server is shutting down");
  }

  // In a handler of exceptions: what to tell it.
  [[nodiscard]] Failure failure() const {
    try {
      require_present();
    } catch (const Failure& why) {
      return why;
    }
    return current_failure();
  }

  // Until the next wake, or not at all if there has been one since the last sleep.
  void sleep() {
    std::unique_lock lock(mutex_);
    woken_.wait(lock, [this] { return std::exchange(is_woken_, false); });
  }

  void wake() {
    const std::scoped_lock lock(mutex_);
    is_woken_ = true;
    woken_.notify_one();
  }

 private:
  std::atomic<State> state_ = State::kPresent;
  Cancel cancel_;
  std::mutex mutex_;
  std::condition_variable woken_;
  bool is_woken_ = false;
};

}  // namespace surefoot::server
