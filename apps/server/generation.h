// The choices of one request. The first runs in the request's own place. The others run beside it for as long as the
// model has places that nobody waits for, where they share its prompt and its passes, and otherwise after it.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <surefoot/surefoot.hpp>
#include <vector>

#include "server/catalog.h"
#include "server/client.h"

namespace surefoot::server {

struct Prompt {
  Trail trail;
  std::function<Chunks(Session&, const ReplyOptions&)> begin;
};

struct Usage {
  size_t prompt_tokens = 0;  // Of each prompt once, however many choices it has.
  size_t cached_tokens = 0;
  size_t completion_tokens = 0;
  size_t reasoning_tokens = 0;
};

class Generation {
 public:
  // One is called at a time, with a choice's index. Those of the first prompt come first.
  using OnChunk = std::function<void(size_t index, const Chunk&)>;
  using OnEnd = std::function<void(size_t index, const Reply&)>;

  // Begins the first choice and evaluates nothing, so that a request which the model refuses fails here.
  Generation(ServedModel& served, Client& client, Queue::Place place, std::vector<Prompt> prompts, size_t choices,
             ReplyOptions options);

  // Computes every choice, and has given up its places when it returns. One failure ends them all.
  Usage run(const OnChunk& on_chunk, const OnEnd& on_end);

 private:
  // A choice that has begun.
  struct Choice {
    Choice(Generation& generation, size_t own_index);

    size_t index;
    SessionPool::Lease lease;
    Chunks chunks;
  };

  [[nodiscard]] size_t count() const { return prompts_.size() * choices_; }
  Chunks begin(Session& session, size_t index) const;
  void finish(Choice& choice, const OnChunk& on_chunk, const OnEnd& on_end);
  void guard(const std::function<void()>& work);

  ServedModel& served_;
  std::vector<Prompt> prompts_;
  size_t choices_;
  ReplyOptions options_;
  Queue::Place place_;
  std::optional<Choice> first_;
  std::atomic<size_t> next_ = 1;
  std::atomic<bool> has_failed_ = false;
  std::mutex mutex_;  // Guards the rest, and the callbacks.
  std::exception_ptr failure_;
  Usage usage_;
  std::vector<size_t> cached_;  // For each prompt, the least that a choice of it found.
};

}  // namespace surefoot::server
