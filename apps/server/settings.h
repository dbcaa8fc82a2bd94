// How the server is set up. docs/server.md gives the meaning of each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace surefoot::server {

struct Settings {
  std::string host = "127.0.0.1";
  int port = 8080;
  std::optional<std::string> api_key;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> allowed_origins;

  // For each model.
  size_t parallel = 16;
  size_t queue = 64;
  std::optional<size_t> cache_tokens;

  uint64_t max_body = uint64_t{8} << 20;
  uint64_t max_upload = uint64_t{128} << 20;
  double idle_seconds = 30;
};

}  // namespace surefoot::server
