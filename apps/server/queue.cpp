#include "server/queue.h"

#include <fmt/core.h>

#include <algorithm>

namespace surefoot::server {

Queue::Place Queue::enter(Client& client) {
  std::unique_lock lock(mutex_);
  if (running_ < places_) {
    ++running_;
    return Place(this);
  }
  if (waiting_.size() >= length_) {
    throw Failure(
        429, "rate_limit_exceeded",
        fmt::format("the model's queue is full, with {} running and {} waiting; try again", running_, length_));
  }
  waiting_.push_back(&client);
  while (std::ranges::find(waiting_, &client) != waiting_.end()) {
    if (client.state() != Client::State::kPresent) {
      std::erase(waiting_, &client);
      client.require_present();
    }
    lock.unlock();
    client.sleep();
    lock.lock();
  }
  return Place(this);
}

Queue::Place Queue::try_enter() {
  const std::scoped_lock lock(mutex_);
  if (running_ == places_) return nullptr;
  ++running_;
  return Place(this);
}

Queue::Load Queue::load() const {
  const std::scoped_lock lock(mutex_);
  return {running_, waiting_.size()};
}

void Queue::leave() {
  const std::scoped_lock lock(mutex_);
  if (waiting_.empty()) {
    --running_;
    return;
  }
  waiting_.front()->wake();
  waiting_.pop_front();
}

}  // namespace surefoot::server
