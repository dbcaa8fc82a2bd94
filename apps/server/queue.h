// Lets so many requests use a model at once, and so many more wait in the order of their coming. Any thread may call.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>

#include "server/client.h"

namespace surefoot::server {

class Queue {
  struct Leave {
    void operator()(Queue* queue) const { queue->leave(); }
  };

 public:
  using Place = std::unique_ptr<Queue, Leave>;

  struct Load {
    size_t running;
    size_t queued;
  };

  Queue(size_t places, size_t length) : places_(places), length_(length) {}

  // Throws Failure at once if the queue is full, or as soon as the client is dropped.
  Place enter(Client& client);
  // Null unless one is free now.
  Place try_enter();

  [[nodiscard]] Load load() const;

 private:
  void leave();

  size_t places_;
  size_t length_;
  mutable std::mutex mutex_;
  size_t running_ = 0;
  std::deque<Client*> waiting_;  // Whoever is taken out of it by another has that one's place.
};

}  // namespace surefoot::server
