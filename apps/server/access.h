// Who may ask. Any web page that the user opens can send requests to this machine's ports: under its own name once it
// has pointed that at 127.0.0.1, which shows in Host, or else across sites, which shows in Origin.
#pragma once

#include <string>
#include <string_view>

#include "server/http.h"
#include "server/settings.h"

namespace surefoot::server {

// Whether a name or an address means this machine and no other.
bool is_loopback(std::string_view host);

// Throws Failure for a foreign Host or Origin. Gives the value of Access-Control-Allow-Origin, if one is needed.
std::string check_site(const Request& request, const Settings& settings);

// Throws Failure unless the request has the key, if there is one.
void check_key(const Request& request, const Settings& settings);

}  // namespace surefoot::server
