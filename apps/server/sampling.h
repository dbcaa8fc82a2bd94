// The fields that chat completions and completions have in common.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <surefoot/surefoot.hpp>

#include "server/field.h"

namespace surefoot::server {

struct Sampling {
  ReplyOptions options;
  size_t choices = 1;  // For each prompt.
  bool streams = false;
  bool streams_usage = false;
};

// Refuses any field that is neither one of these nor among the route's `own`.
Sampling read_sampling(const Field& body, std::span<const std::string_view> own, uint32_t token_count);

}  // namespace surefoot::server
