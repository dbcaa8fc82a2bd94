#include "server/json.h"

#include <fmt/core.h>

#include <vector>

#include "server/failure.h"

namespace surefoot::server {
namespace {

constexpr size_t kMaxNesting = 64;
constexpr size_t kMaxValues = size_t{1} << 20;
// An ordered object looks at all its members to add one.
constexpr size_t kMaxMembers = size_t{1} << 16;
constexpr size_t kMaxMembersOfOne = 4096;

void check_counts(std::string_view text) {
  const auto require = [](size_t count, size_t most, const char* what) {
    if (count > most) throw Failure(400, "limit_exceeded", fmt::format("the JSON has more than {} {}", most, what));
  };
  std::vector<size_t> open;  // The members so far, of each object or array that has not ended.
  size_t values = 0;
  size_t members = 0;
  bool is_in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      if (letter == '\\') ++at;
    } else if (letter == '{' || letter == '[') {
      open.push_back(0);
      require(open.size(), kMaxNesting, "levels of nesting");
      require(++values, kMaxValues, "values");
    } else if (letter == ',') {
      require(++values, kMaxValues, "values");
    } else if (letter == ':' && !open.empty()) {
      require(++open.back(), kMaxMembersOfOne, "members in one object");
      require(++members, kMaxMembers, "members");
    } else if ((letter == '}' || letter == ']') && !open.empty()) {
      open.pop_back();
    }
  }
}

}  // namespace

Json parse_body(std::string_view text) {
  check_counts(text);
  try {
    Json body = Json::parse(text);
    if (body.is_object()) return body;
  } catch (const Json::exception& error) {
    // It starts with the library's own code, and may end with all of a long string.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);
    cause = cause.substr(0, std::min<size_t>(cause.find("; last read"), 200));
    throw Failure(400, "invalid_json", fmt::format("the body is not JSON: {}", cause));
  }
  throw Failure(400, "invalid_json", "the body must be a JSON object");
}

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

Json member(const char* name, Json value) {
  Json object;
  object[name] = std::move(value);
  return object;
}

}  // namespace surefoot::server
