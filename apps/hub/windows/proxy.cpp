#include "hub/windows/proxy.h"

#include <charconv>
#include <sstream>

#include "hub/common.h"
#include "hub/environment.h"

namespace surefoot::hub {
namespace {

// The list holds "*", hosts, and domains that stand for all their hosts.
bool is_exempt(std::string_view host) {
  std::string list = ascii_upper(read_variable("no_proxy"));
  std::ranges::replace(list, ',', ' ');
  const std::string dotted = ascii_upper(fmt::format(".{}", host));
  std::istringstream words(list);
  for (std::string word; words >> word;) {
    if (word == "*" || dotted.ends_with(word.starts_with('.') ? word : '.' + word)) return true;
  }
  return false;
}

std::string unescaped(std::string text) {
  for (size_t at = 0; (at = text.find('%', at)) != std::string::npos && at + 3 <= text.size(); ++at) {
    const char* digits = &text[at + 1];
    unsigned char byte = 0;
    if (std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2)
      text.replace(at, 3, 1, static_cast<char>(byte));
  }
  return text;
}

}  // namespace

std::optional<Proxy> proxy_from_environment(std::string_view host, bool is_secure) {
  if (is_exempt(host)) return Proxy{};
  const char* name = is_secure ? "https_proxy" : "http_proxy";
  std::string url = variable({name, "all_proxy"});
  if (url.empty()) return std::nullopt;
  if (const size_t end = url.find("://"); end != std::string::npos) {
    if (ascii_upper(url.substr(0, end)) != "HTTP") {
      throw Error("Windows cannot use a {} proxy; set {} to one that begins with http://", url.substr(0, end), name);
    }
    url.erase(0, end + 3);
  }
  Proxy proxy;
  if (const size_t at = url.rfind('@'); at != std::string::npos) {
    const size_t colon = std::min(url.find(':'), at);
    proxy.user = unescaped(url.substr(0, colon));
    if (colon < at) proxy.password = unescaped(url.substr(colon + 1, at - colon - 1));
    url.erase(0, at + 1);
  }
  proxy.address = url.substr(0, url.find('/'));
  return proxy;
}

}  // namespace surefoot::hub
