#include "server/generation.h"

#include <algorithm>
#include <thread>

namespace surefoot::server {
namespace {

ReplyOptions cancelled_with(ReplyOptions options, Client& client) {
  options.cancel = &client.cancel();
  return options;
}

}  // namespace

Generation::Choice::Choice(Generation& generation, size_t own_index)
    : index(own_index),
      lease(*generation.served_.sessions, generation.prompts_[index / generation.choices_].trail),
      chunks(generation.begin(lease.session(), index)) {}

Generation::Generation(ServedModel& served, Client& client, Queue::Place place, std::vector<Prompt> prompts,
                       size_t choices, ReplyOptions options)
    : served_(served),
      prompts_(std::move(prompts)),
      choices_(choices),
      options_(cancelled_with(std::move(options), client)),
      place_(std::move(place)),
      cached_(prompts_.size(), SIZE_MAX) {
  first_.emplace(*this, 0);
}

Chunks Generation::begin(Session& session, size_t index) const {
  ReplyOptions options = options_;
  if (options.seed) options.seed = (static_cast<uint64_t>(*options.seed) + (index % choices_)) & INT64_MAX;
  return prompts_[index / choices_].begin(session, options);
}

Usage Generation::run(const OnChunk& on_chunk, const OnEnd& on_end) {
  const auto run_next = [&] {
    const size_t index = next_++;
    if (index >= count() || has_failed_) return false;
    Choice choice(*this, index);
    finish(choice, on_chunk, on_end);
    return true;
  };
  const auto help = [&](Queue::Place place) {
    guard([&] {
      while (place && run_next()) {
        place.reset();  // Whoever has come since goes first.
        place = served_.queue.try_enter();
      }
    });
  };
  std::vector<std::thread> helpers;
  guard([&] {
    for (Queue::Place place; helpers.size() + 1 < count() && (place = served_.queue.try_enter());) {
      helpers.emplace_back(help, std::move(place));
    }
    finish(*first_, on_chunk, on_end);
    first_.reset();
    while (run_next()) continue;
  });
  first_.reset();
  place_.reset();
  for (std::thread& helper : helpers) helper.join();

  try {
    if (failure_) std::rethrow_exception(failure_);
  } catch (const Error& error) {
    if (error.status() == SF_ERROR_OUT_OF_MEMORY) served_.sessions->empty();  // So that it may fit when it comes again.
    throw;
  }
  for (const size_t tokens : cached_) usage_.cached_tokens += tokens;
  return usage_;
}

void Generation::finish(Choice& choice, const OnChunk& on_chunk, const OnEnd& on_end) {
  while (const std::optional<Chunk> chunk = choice.chunks.next()) {
    if (has_failed_) return;
    const std::scoped_lock lock(mutex_);
    on_chunk(choice.index, *chunk);
  }
  const Reply reply = choice.lease.session().reply();
  const size_t thought = reply.thinking.empty() ? 0 : served_.tokenizer.encode(reply.thinking).size();

  const std::scoped_lock lock(mutex_);
  if (choice.index % choices_ == 0) usage_.prompt_tokens += reply.prompt_tokens.size();
  size_t& cached = cached_[choice.index / choices_];
  cached = std::min(cached, reply.reused_token_count);
  usage_.completion_tokens += reply.tokens.size();
  usage_.reasoning_tokens += std::min(thought, reply.tokens.size());
  on_end(choice.index, reply);
}

void Generation::guard(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }
}

}  // namespace surefoot::server
