#include "server/delivery.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>
#include <utility>

#include "server/failure.h"
#include "server/words.h"

namespace surefoot::server {
namespace {

// Of an answer that is not streamed. A score takes about a kilobyte while its choice is put into words.
constexpr size_t kMostAnswerMebibytes = 64;
constexpr size_t kMostAnswerScores = size_t{1} << 17;

// The members that the answer, or each of its events, starts with.
Json envelope_of(const char* id_prefix, const char* object, const std::string& model) {
  thread_local std::random_device random;
  Json envelope = member("id", fmt::format("{}{:08x}{:08x}{:08x}", id_prefix, random(), random(), random()));
  envelope["object"] = object;
  envelope["created"] = unix_time();
  envelope["model"] = model;
  return envelope;
}

Json json_of(const Usage& usage) {
  Json counts = member("prompt_tokens", usage.prompt_tokens);
  counts["completion_tokens"] = usage.completion_tokens;
  counts["total_tokens"] = usage.prompt_tokens + usage.completion_tokens;
  counts["prompt_tokens_details"] = member("cached_tokens", usage.cached_tokens);
  counts["completion_tokens_details"] = member("reasoning_tokens", usage.reasoning_tokens);
  return counts;
}

// The envelope's text, up to the first choice.
std::string opening_of(const Json& envelope) {
  std::string opening = text_of(envelope);
  opening.back() = ',';
  return opening + R"("choices":[)";
}

std::string closing_of(const Usage& usage) { return R"(],"usage":)" + text_of(json_of(usage)) + '}'; }

[[noreturn]] void refuse_answer_past(size_t limit, const char* unit) {
  throw Failure(400, "limit_exceeded",
                fmt::format("the answer has grown past {} {}; stream it, or ask for less", limit, unit));
}

// The choices are kept as text, which takes a fraction of the memory.
std::string whole_answer(Generation& generation, Wording& wording, const Json& envelope) {
  std::map<size_t, std::string> choices;
  size_t scores = 0;
  size_t bytes = 0;
  const auto count = [&](size_t /*index*/, const Chunk& chunk) {
    for (const Score& score : chunk.scores) scores += 1 + score.alternatives.size();
    if (scores > kMostAnswerScores) refuse_answer_past(kMostAnswerScores, "log-probabilities");
  };
  const auto keep = [&](size_t index, const Reply& reply) {
    bytes += (choices[index] = text_of(wording.whole(index, reply))).size();
    if (bytes > kMostAnswerMebibytes << 20) refuse_answer_past(kMostAnswerMebibytes, "MiB");
  };
  const Usage usage = generation.run(count, keep);
  std::string answer = opening_of(envelope);
  for (auto& [index, choice] : choices) answer.append(index > 0 ? "," : "").append(std::exchange(choice, {}));
  return std::move(answer) + closing_of(usage);
}

void stream_answer(Generation& generation, Wording& wording, const Json& envelope, bool has_usage,
                   const Writer& write) {
  const std::string opening = opening_of(envelope);
  const auto send = [&](const std::vector<Json>& choices) {
    std::string events;
    for (const Json& choice : choices) {
      events += event_of(opening + text_of(choice) + (has_usage ? R"(],"usage":null})" : "]}"));
    }
    write(events);
  };
  const Usage usage = generation.run([&](size_t index, const Chunk& chunk) { send(wording.step(index, chunk)); },
                                     [&](size_t index, const Reply& reply) { send(wording.end(index, reply)); });
  write((has_usage ? event_of(opening + closing_of(usage)) : "") + event_of("[DONE]"));
}

}  // namespace

Response deliver(const std::shared_ptr<Generation>& generation, const std::shared_ptr<Wording>& wording,
                 const std::string& model, const Sampling& sampling) {
  const Wording::Names names = wording->names();
  const Json envelope = envelope_of(names.id_prefix, sampling.streams ? names.event_object : names.object, model);
  if (!sampling.streams) return {.body = whole_answer(*generation, *wording, envelope)};
  return {.events = [=, has_usage = sampling.streams_usage](const Writer& write) {
    stream_answer(*generation, *wording, envelope, has_usage, write);
  }};
}

double logprob_of(const Score& score) { return std::max(score.log_probability, -9999.0F); }

std::string spelling_of(const Score& score) {
  if (is_utf8(score.bytes)) return score.bytes;
  std::string spelling = "bytes:";
  for (const char byte : score.bytes) spelling += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  return spelling;
}

}  // namespace surefoot::server
