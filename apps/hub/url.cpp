#include "hub/url.h"

#include "hub/common.h"

namespace surefoot::hub {
namespace {

std::string escaped(std::string_view text, bool (*stays)(char)) {
  std::string result;
  for (const char c : text) result += stays(c) ? std::string(1, c) : fmt::format("%{:02X}", static_cast<uint8_t>(c));
  return result;
}

// All before the path.
std::string_view origin_of(std::string_view url) { return url.substr(0, url.find_first_of("/?#", url.find("//") + 2)); }

std::string plain_origin(std::string_view url) {
  std::string origin = ascii_upper(std::string(origin_of(url)));
  const std::string_view usual_port = origin.starts_with("HTTPS:") ? ":443" : ":80";
  if (origin.ends_with(usual_port)) origin.resize(origin.size() - usual_port.size());
  return origin;
}

}  // namespace

std::string escape_path(std::string_view path) {
  return escaped(path, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("-._~/").find(c) != std::string_view::npos;
  });
}

std::string resolve_url(std::string_view base, std::string_view reference) {
  // Some servers leave spaces and UTF-8 as they are.
  std::string target = escaped(reference.substr(0, reference.find('#')), [](char c) { return c > ' ' && c <= '~'; });
  if (const size_t end = target.find_first_of(":/?"); end != std::string::npos && target[end] == ':') return target;
  if (target.empty()) return std::string(base);
  if (target.starts_with("//")) return target.insert(0, base.substr(0, base.find("//")));
  const std::string_view origin = origin_of(base);
  if (target.starts_with('/')) return target.insert(0, origin);
  const std::string_view page = base.substr(0, base.find('?'));
  if (target.starts_with('?')) return target.insert(0, page);
  return fmt::format("{}/{}", page.substr(0, std::max(page.rfind('/'), origin.size())), target);
}

bool is_same_origin(std::string_view first, std::string_view second) {
  return plain_origin(first) == plain_origin(second);
}

std::string next_link(std::string_view header) {
  for (size_t open = header.find('<'); open != std::string_view::npos;) {
    const size_t close = header.find('>', open);
    if (close == std::string_view::npos) break;
    const size_t following = header.find('<', close);
    const std::string_view parameters = header.substr(close, following - close);
    if (parameters.find("rel=\"next\"") != std::string_view::npos ||
        parameters.find("rel=next") != std::string_view::npos) {
      return std::string(header.substr(open + 1, close - open - 1));
    }
    open = following;
  }
  return "";
}

}  // namespace surefoot::hub
