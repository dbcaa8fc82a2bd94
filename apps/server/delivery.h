// Sends a generation's choices as one object, or as events while they come.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/generation.h"
#include "server/http.h"
#include "server/json.h"
#include "server/sampling.h"

namespace surefoot::server {

// How one route words its choices.
class Wording {
 public:
  struct Names {
    const char* id_prefix;
    const char* object;
    const char* event_object;
  };

  virtual ~Wording() = default;

  [[nodiscard]] virtual Names names() const = 0;
  virtual Json whole(size_t index, const Reply& reply) = 0;
  // What to send for a chunk, and for the end after the last: a choice for each event.
  virtual std::vector<Json> step(size_t index, const Chunk& chunk) = 0;
  virtual std::vector<Json> end(size_t index, const Reply& reply) = 0;
};

Response deliver(const std::shared_ptr<Generation>& generation, const std::shared_ptr<Wording>& wording,
                 const std::string& model, const Sampling& sampling);

// JSON has no minus infinity, and OpenAI's API has -9999 for it.
double logprob_of(const Score& score);
// Its text or, if that is part of a character, "bytes:\xe2\x82".
std::string spelling_of(const Score& score);

}  // namespace surefoot::server
