#include "server/form.h"

#include <fmt/core.h>

#include "server/failure.h"
#include "server/words.h"

namespace surefoot::server {
namespace {

constexpr size_t kMaxFormParts = 64;
constexpr size_t kMaxBoundaryBytes = 70;  // RFC 2046's.
constexpr size_t kMaxPartHeadBytes = 8192;

[[noreturn]] void refuse_form(const std::string& problem) { throw Failure(400, "invalid_form", problem); }

// Of a header such as `form-data; name="file"`. Empty if it has none of that name.
std::string_view parameter_of(std::string_view header, std::string_view wanted) {
  take_until(header, ";");
  while (!header.empty()) {
    const std::string name = lower_case(trimmed(take_until(header, "=")));
    const bool is_quoted = header.starts_with('"');
    if (is_quoted) header.remove_prefix(1);
    const std::string_view value = is_quoted ? take_until(header, "\"") : trimmed(take_until(header, ";"));
    if (name == wanted) return value;
    if (is_quoted) take_until(header, ";");
  }
  return {};
}

FormPart parse_part(std::string_view part) {
  const size_t head_end = part.substr(0, kMaxPartHeadBytes).find("\r\n\r\n");
  if (head_end == std::string_view::npos) refuse_form("the headers of a part of the form do not end");
  for (std::string_view head = part.substr(0, head_end); !head.empty();) {
    std::string_view line = take_until(head, "\r\n");
    if (lower_case(take_until(line, ":")) != "content-disposition") continue;
    const std::string_view name = parameter_of(line, "name");
    if (!name.empty()) return {std::string(name), part.substr(head_end + 4)};
  }
  refuse_form("a part of the form has no name");
}

}  // namespace

std::vector<FormPart> parse_form(std::string_view content_type, std::string_view body) {
  const std::string_view boundary = parameter_of(content_type, "boundary");
  if (!lower_case(content_type).starts_with("multipart/form-data") || boundary.empty() ||
      boundary.size() > kMaxBoundaryBytes) {
    refuse_form("the Content-Type must be multipart/form-data, with a boundary");
  }
  const std::string delimiter = fmt::format("\r\n--{}", boundary);
  const std::string_view first = std::string_view(delimiter).substr(2);
  take_until(body, body.starts_with(first) ? first : delimiter);

  std::vector<FormPart> parts;
  while (!body.starts_with("--")) {
    if (parts.size() == kMaxFormParts) refuse_form(fmt::format("the form has more than {} parts", kMaxFormParts));
    const std::string_view part = take_until(body, delimiter);
    if (body.empty()) refuse_form("the form does not end with its boundary");
    parts.push_back(parse_part(part));
  }
  return parts;
}

}  // namespace surefoot::server
