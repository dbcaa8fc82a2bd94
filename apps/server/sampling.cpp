#include "server/sampling.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

namespace surefoot::server {
namespace {

constexpr auto kCommonFields = std::to_array<std::string_view>(
    {"model", "max_tokens", "n", "temperature", "top_p", "presence_penalty", "frequency_penalty", "logit_bias",
     "logprobs", "seed", "stop", "stream", "stream_options", "user",
     // Not OpenAI's, but spelt as other local servers spell them.
     "top_k", "min_p", "repetition_penalty", "ignore_eos"});
constexpr int64_t kMaxChoices = 128;
constexpr size_t kMaxStops = 64;
constexpr size_t kMaxStopBytes = 1024;

void read_distribution(const Field& body, ReplyOptions& options) {
  if (const Field field = body["temperature"]) options.temperature = field.number(0, 2);
  if (const Field field = body["top_p"]) {
    // A client that says where to cut the tail does not expect two more cuts that OpenAI's API lacks.
    options.top_p = field.number(0, 1);
    options.top_k = 0;
    options.min_p = 0;
  }
  if (const Field field = body["top_k"]) options.top_k = std::max<int64_t>(field.integer(-1, INT32_MAX), 0);
  if (const Field field = body["min_p"]) options.min_p = field.number(0, 1);
  if (const Field field = body["repetition_penalty"]) options.repetition_penalty = field.number(0.01, 100);
  if (const Field field = body["presence_penalty"]) options.presence_penalty = field.number(-2, 2);
  if (const Field field = body["frequency_penalty"]) options.frequency_penalty = field.number(-2, 2);
  if (const Field field = body["seed"]) options.seed = field.integer(INT64_MIN, INT64_MAX) & INT64_MAX;
}

std::vector<LogitBias> read_biases(const Field& field, uint32_t token_count) {
  std::vector<LogitBias> biases;
  for (auto each = field.object().begin(); each != field.object().end(); ++each) {
    const std::string& key = each.key();
    Token token = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), token);
    if (error != std::errc() || end != key.data() + key.size() || static_cast<uint32_t>(token) >= token_count) {
      field.refuse(fmt::format("must have the model's token ids for its keys, from 0 to {}", token_count - 1));
    }
    const float bias = Field(*each, "logit_bias." + key).number(-100, 100);
    biases.push_back({token, bias == -100 ? -INFINITY : bias});  // OpenAI describes -100 as a ban.
  }
  return biases;
}

std::vector<std::string> read_stops(const Field& field) {
  if (field.json().size() > kMaxStops) field.refuse(fmt::format("has more than {} strings", kMaxStops));
  std::vector<std::string> stops;
  for (const Field& stop : field.json().is_array() ? field.items() : std::vector{field}) {
    if (stop.text().size() > kMaxStopBytes) stop.refuse(fmt::format("has more than {} bytes", kMaxStopBytes));
    if (!stop.text().empty()) stops.push_back(stop.text());
  }
  return stops;
}

}  // namespace

Sampling read_sampling(const Field& body, std::span<const std::string_view> own, uint32_t token_count) {
  body.allow_only(kCommonFields, own);
  Sampling sampling;
  ReplyOptions& options = sampling.options;
  read_distribution(body, options);
  if (const Field field = body["max_tokens"]) options.max_tokens = field.integer(0, INT32_MAX);
  if (const Field field = body["logit_bias"]) options.logit_biases = read_biases(field, token_count);
  if (const Field field = body["stop"]) options.stop = read_stops(field);
  options.ignore_stop_tokens = body["ignore_eos"].flag_or(false);
  if (const Field field = body["n"]) sampling.choices = field.integer(1, kMaxChoices);
  sampling.streams = body["stream"].flag_or(false);
  if (const Field field = body["stream_options"]) {
    field.allow_only(std::to_array<std::string_view>({"include_usage", "include_obfuscation"}));
    sampling.streams_usage = field["include_usage"].flag_or(false);
  }
  return sampling;
}

}  // namespace surefoot::server
