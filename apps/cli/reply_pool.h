// Computes many replies on a few sessions, each on a thread of its own, which is what makes the library batch them.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <surefoot/surefoot.hpp>
#include <vector>

namespace surefoot::cli {

class ReplyPool {
 public:
  struct Outcome {
    Reply reply;
    std::vector<Event> events;  // Of its session, since the reply before.
    std::exception_ptr failure;
  };

  // Begins the reply of that number in a cleared session, with that flag. It is called from several threads at once.
  using Begin = std::function<Chunks(Session&, size_t number, Cancel&)>;

  // Starts on the replies from 0 to `count`, with at most `width` under way. The options' `on_event` is not used.
  ReplyPool(const Model& model, SessionOptions options, size_t count, size_t width, Begin begin);
  // Cancels what is left.
  ~ReplyPool() { cancel_all(); }
  ReplyPool(const ReplyPool&) = delete;
  ReplyPool& operator=(const ReplyPool&) = delete;

  // Waits for that reply. Each can be taken once.
  Outcome take(size_t number);

 private:
  void work(Session& session, std::vector<Event>& events) noexcept;
  void cancel_all() noexcept;

  size_t count_;
  Begin begin_;
  Cancel cancel_;
  std::mutex mutex_;  // Guards the next two.
  size_t next_ = 0;
  std::map<size_t, Outcome> done_;
  std::condition_variable changed_;
  std::vector<std::future<void>> threads_;  // Last, since destroying them waits for them.
};

}  // namespace surefoot::cli
