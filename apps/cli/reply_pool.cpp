#include "cli/reply_pool.h"

#include <algorithm>
#include <memory>
#include <utility>

namespace surefoot::cli {

ReplyPool::ReplyPool(const Model& model, SessionOptions options, size_t count, size_t width, Begin begin)
    : count_(count), begin_(std::move(begin)) {
  try {
    threads_.reserve(std::min(count, width));
    while (threads_.size() < std::min(count, width)) {
      const auto events = std::make_shared<std::vector<Event>>();
      options.on_event = [events](const Event& event) { events->push_back(event); };
      const auto session = std::make_shared<Session>(model, options);
      threads_.push_back(std::async(std::launch::async, [this, session, events] { work(*session, *events); }));
    }
  } catch (...) {
    cancel_all();
    throw;
  }
}

ReplyPool::Outcome ReplyPool::take(size_t number) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return done_.contains(number); });
  return std::move(done_.extract(number).mapped());
}

// A session goes from one reply to the next, so that what their prompts share stays in its KV cache.
void ReplyPool::work(Session& session, std::vector<Event>& events) noexcept {
  std::unique_lock lock(mutex_);
  while (next_ < count_) {
    const size_t number = next_++;
    lock.unlock();
    Outcome outcome;
    try {
      session.clear();
      begin_(session, number, cancel_).text();
      outcome.reply = session.reply();
    } catch (...) {
      outcome.failure = std::current_exception();
    }
    outcome.events = std::exchange(events, {});
    lock.lock();
    done_.emplace(number, std::move(outcome));
    changed_.notify_one();
  }
}

void ReplyPool::cancel_all() noexcept {
  cancel_.raise();
  const std::scoped_lock lock(mutex_);
  next_ = count_;
}

}  // namespace surefoot::cli
