// A model's sessions. They outlive their requests, since a later prompt takes what it can from their KV caches.
// Any thread may call.
#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <surefoot/surefoot.hpp>
#include <vector>

namespace surefoot::server {

// A prompt, as a hash of each message or of each stretch of tokens. It only steers the choice of a session: the library
// compares the tokens themselves.
using Trail = std::vector<size_t>;

class SessionPool {
  struct Entry {
    Session session;
    Trail trail{};
    size_t tokens = 0;  // In its cache.
  };

 public:
  // A session with no messages.
  class Lease {
   public:
    // No more than the pool's `most_sessions` may exist at once.
    Lease(SessionPool& pool, const Trail& trail);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Session& session() { return held_.front().session; }

   private:
    SessionPool& pool_;
    std::list<Entry> held_;
  };

  // The idle sessions keep up to `most_tokens` among them, or the latest one whatever it has. `model` must outlive
  // this.
  SessionPool(const Model& model, SessionOptions options, size_t most_sessions, size_t most_tokens);

  // Gives the idle sessions' memory back.
  void empty();

 private:
  std::list<Entry> take(const Trail& trail);
  void put_back(std::list<Entry> held);

  const Model& model_;
  SessionOptions options_;
  size_t most_sessions_;
  size_t most_tokens_;
  std::mutex mutex_;
  std::list<Entry> idle_;  // The latest first.
  size_t leased_ = 0;
};

}  // namespace surefoot::server
