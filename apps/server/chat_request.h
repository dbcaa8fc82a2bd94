// The body of /v1/chat/completions, in the library's terms.
#pragma once

#include <surefoot/surefoot.hpp>
#include <vector>

#include "server/field.h"
#include "server/sampling.h"

namespace surefoot::server {

struct ChatRequest {
  std::vector<Message> messages;
  Sampling sampling;
};

// Throws Failure.
ChatRequest read_chat_request(const Field& body, uint32_t token_count);

}  // namespace surefoot::server
