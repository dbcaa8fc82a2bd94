#include "server/session_pool.h"

#include <algorithm>

namespace surefoot::server {

SessionPool::Lease::Lease(SessionPool& pool, const Trail& trail) : pool_(pool), held_(pool.take(trail)) {
  try {
    if (held_.empty()) held_.push_back({Session(pool.model_, pool.options_)});
    held_.front().trail = trail;
  } catch (...) {
    pool_.put_back({});
    throw;
  }
}

SessionPool::Lease::~Lease() {
  Entry& entry = held_.front();
  const sf_reply* reply = nullptr;
  if (sf_session_get_reply(entry.session.get(), &reply) == SF_OK) {
    entry.tokens = reply->prompt_token_count + reply->token_count;
  }
  if (sf_session_clear(entry.session.get()) != SF_OK) held_.clear();
  pool_.put_back(std::move(held_));
}

SessionPool::SessionPool(const Model& model, SessionOptions options, size_t most_sessions, size_t most_tokens)
    : model_(model), options_(std::move(options)), most_sessions_(most_sessions), most_tokens_(most_tokens) {
  options_.keep_all_turns = true;
  idle_.push_back({Session(model_, options_)});  // Options that do not suit the model fail now, and not every request.
}

void SessionPool::empty() {
  std::list<Entry> freed;
  const std::scoped_lock lock(mutex_);
  freed.swap(idle_);
}

// The one that `trail` goes on from, which loses nothing by it. Or else none, for a new one. Or else the stalest.
std::list<SessionPool::Entry> SessionPool::take(const Trail& trail) {
  const std::scoped_lock lock(mutex_);
  auto best = idle_.end();
  for (auto each = idle_.begin(); each != idle_.end(); ++each) {
    const bool leads_to_it = std::ranges::mismatch(each->trail, trail).in1 == each->trail.end();
    if (leads_to_it && (best == idle_.end() || each->trail.size() > best->trail.size())) best = each;
  }
  if (best == idle_.end() && !idle_.empty() && idle_.size() + leased_ >= most_sessions_) --best;
  std::list<Entry> taken;
  if (best != idle_.end()) taken.splice(taken.end(), idle_, best);
  ++leased_;
  return taken;
}

void SessionPool::put_back(std::list<Entry> held) {
  // Freeing a session waits for the model's step, so that is left until the lock is free.
  std::list<Entry> freed;
  const std::scoped_lock lock(mutex_);
  --leased_;
  idle_.splice(idle_.begin(), held);
  size_t tokens = 0;
  for (const Entry& entry : idle_) tokens += entry.tokens;
  while (tokens > most_tokens_ && idle_.size() > 1) {
    tokens -= idle_.back().tokens;
    freed.splice(freed.end(), idle_, std::prev(idle_.end()));
  }
}

}  // namespace surefoot::server
