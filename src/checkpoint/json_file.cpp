#include "checkpoint/json_file.h"

#include <nlohmann/json.hpp>
#include <string>

#include "base/file.h"
#include "checkpoint/bad_file.h"

namespace surefoot {
namespace {

// A parsed value takes many times the bytes of its text, and copying or printing one recurses.
void check_limits(std::string_view text, const std::filesystem::path& file) {
  size_t depth = 0;
  size_t values = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    switch (text[i]) {
      case '"':
        for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
        break;
      case '{':
      case '[':
        if (++depth > kMaxJsonDepth) {
          refuse(SF_ERROR_LIMIT, file, "the JSON nests deeper than the limit of {} levels", kMaxJsonDepth);
        }
        [[fallthrough]];
      case ',':
        if (++values > kMaxJsonValues) {
          refuse(SF_ERROR_LIMIT, file, "the JSON holds more than the limit of {} values", kMaxJsonValues);
        }
        break;
      case '}':
      case ']':
        depth -= depth > 0 ? 1 : 0;
        break;
      default:
        break;
    }
  }
}

// The parser's message, without its error number and without its quotation of the input, which may be any bytes.
std::string_view cause_of(const nlohmann::json::exception& error) {
  std::string_view message = error.what();
  message.remove_prefix(message.find(' ') + 1);
  return message.substr(0, message.find("; last read")).substr(0, 200);
}

}  // namespace

nlohmann::json parse_json(std::string_view text, const std::filesystem::path& file) {
  if (text.size() > kMaxJsonBytes) {
    refuse(SF_ERROR_LIMIT, file, "the JSON is longer than the limit of {}", formatted_bytes(kMaxJsonBytes));
  }
  check_limits(text, file);
  nlohmann::json parsed;
  try {
    parsed = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    refuse(SF_ERROR_CORRUPT, file, "the JSON is truncated or malformed: {}", cause_of(error));
  }
  if (!parsed.is_object()) refuse(SF_ERROR_CORRUPT, file, "expected a JSON object, found {}", parsed.type_name());
  return parsed;
}

nlohmann::json read_json_file(const std::filesystem::path& file) {
  const std::string text = read_file(file, kMaxJsonBytes);
  refuse_lookalike(text, file);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    refuse(SF_ERROR_CORRUPT, file, "the file is saved as UTF-16; save it as UTF-8");
  }
  return parse_json(text, file);
}

}  // namespace surefoot
