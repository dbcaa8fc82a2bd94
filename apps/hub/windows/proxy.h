// The variables that name a proxy. WinHTTP does not read them, but huggingface_hub obeys them on Windows too.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace surefoot::hub {

struct Proxy {
  std::string address;  // "HOST:PORT", or empty for a direct connection.
  std::string user;
  std::string password;
};

// Nothing if the variables leave the choice to Windows' settings. Throws for a kind of proxy that WinHTTP lacks.
std::optional<Proxy> proxy_from_environment(std::string_view host, bool is_secure);

}  // namespace surefoot::hub
