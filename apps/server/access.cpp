#include "server/access.h"

#include <fmt/core.h>

#include <algorithm>

#include "server/words.h"

namespace surefoot::server {
namespace {

bool is_made_of(std::string_view text, std::string_view letters) {
  return !text.empty() && text.find_first_not_of(letters) == std::string_view::npos;
}

// No name server has a say in what these mean.
bool is_address(std::string_view host) {
  const bool is_ipv4 = std::ranges::count(host, '.') == 3 && is_made_of(host, "0123456789.");
  return is_ipv4 || (std::ranges::count(host, ':') >= 2 && is_made_of(host, "0123456789abcdef:."));
}

// Without its port, which a tunnel may change, and without IPv6's brackets.
std::string_view host_of(std::string_view authority) {
  const size_t colon = authority.rfind(':');
  if (colon != std::string_view::npos && is_made_of(authority.substr(colon + 1), "0123456789")) {
    authority = authority.substr(0, colon);
  }
  const bool is_bracketed = authority.starts_with('[') && authority.ends_with(']');
  return is_bracketed ? authority.substr(1, authority.size() - 2) : authority;
}

bool is_own_host(std::string_view host, const Settings& settings) {
  if (is_loopback(host) || host == lower_case(settings.host)) return true;
  if (!is_loopback(settings.host) && is_address(host)) return true;
  return std::ranges::any_of(settings.allowed_hosts, [&](const std::string& allowed) {
    return allowed == "*" || host_of(lower_case(allowed)) == host;
  });
}

// Its time depends on the length of `given` alone.
bool is_same_secret(std::string_view given, std::string_view secret) {
  volatile size_t difference = given.size() ^ secret.size();
  for (size_t at = 0; at < given.size(); ++at) {
    difference = difference | static_cast<unsigned char>(given[at] ^ secret[at % secret.size()]);
  }
  return difference == 0;
}

}  // namespace

bool is_loopback(std::string_view host) {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_address(host));
}

std::string check_site(const Request& request, const Settings& settings) {
  const std::string authority = lower_case(request.header("host"));
  if (authority.empty()) throw Failure(400, "invalid_http", "the request has no Host header");
  if (!is_own_host(host_of(authority), settings)) {
    throw Failure(403, "host_not_allowed",
                  fmt::format("this server does not answer to the name {}; see --allow-host", host_of(authority)));
  }

  std::string origin = lower_case(request.header("origin"));
  if (origin.empty() || origin == "http://" + authority || origin == "https://" + authority) return {};
  for (const std::string& allowed : settings.allowed_origins) {
    if (allowed == "*") return allowed;
    if (lower_case(allowed) == origin) return origin;
  }
  throw Failure(403, "origin_not_allowed",
                fmt::format("pages of {} may not use this server; see --allow-origin", origin));
}

void check_key(const Request& request, const Settings& settings) {
  if (!settings.api_key) return;
  const std::string authorization = request.header("authorization");
  std::string_view given = authorization;
  if (lower_case(take_until(given, " ")) != "bearer") {
    throw Failure(401, "invalid_api_key", "this server needs an API key, as 'Authorization: Bearer KEY'");
  }
  if (!is_same_secret(trimmed(given), *settings.api_key)) throw Failure(401, "invalid_api_key", "the API key is wrong");
}

}  // namespace surefoot::server
