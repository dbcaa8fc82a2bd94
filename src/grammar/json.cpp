#include "grammar/json.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/unicode.h"
#include "grammar/limits.h"

namespace surefoot::grammar {
namespace {

// Takes the parser's events, so that depth is checked on the way down.
class DocumentBuilder {
 public:
  Json result() { return std::move(open_.front().items.front()); }

  bool null() { return add({}); }
  bool boolean(bool truth) { return add({.kind = Json::Kind::kBoolean, .truth = truth}); }
  bool number_integer(int64_t number) { return number_float(static_cast<double>(number), std::to_string(number)); }
  bool number_unsigned(uint64_t number) { return number_float(static_cast<double>(number), std::to_string(number)); }
  bool number_float(double number, std::string text) {
    // The parser writes the locale's decimal point into its copy.
    std::ranges::replace_if(text, [](char c) { return (c < '0' || c > '9') && !std::strchr("+-eE", c); }, '.');
    return add({.kind = Json::Kind::kNumber, .number = number, .text = std::move(text)});
  }
  bool string(const std::string& text) { return add({.kind = Json::Kind::kString, .text = text}); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_array(size_t /*size*/) { return open(Json::Kind::kArray); }
  bool start_object(size_t /*size*/) { return open(Json::Kind::kObject); }
  bool key(const std::string& text) {
    open_.back().keys.push_back(text);
    return true;
  }
  bool end_array() {
    Json whole = std::move(open_.back());
    open_.pop_back();
    return add(std::move(whole));
  }
  bool end_object() {
    std::vector<std::string_view> keys(open_.back().keys.begin(), open_.back().keys.end());
    std::ranges::sort(keys);
    if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
      fail(SF_ERROR_ARGUMENT, "an object has the key \"{}\" twice", *twice);
    }
    return end_array();
  }

  static bool parse_error(size_t position, const std::string& /*token*/, const nlohmann::json::exception& /*error*/) {
    fail(SF_ERROR_ARGUMENT, "the JSON is malformed at byte {}", position);
  }

 private:
  bool open(Json::Kind kind) {
    if (open_.size() > kMaxJsonDepth) fail(SF_ERROR_LIMIT, "the JSON nests more than {} levels deep", kMaxJsonDepth);
    open_.push_back({.kind = kind});
    return true;
  }

  bool add(Json value) {
    open_.back().items.push_back(std::move(value));
    return true;
  }

  std::vector<Json> open_{1};  // What holds the whole, and then each open array or object.
};

}  // namespace

const Json* Json::find(std::string_view key) const {
  const auto found = std::ranges::find(keys, key);
  return found != keys.end() ? &items[found - keys.begin()] : nullptr;
}

Json parse_json(std::string_view text) {
  if (text.size() > kMaxJsonBytes) fail(SF_ERROR_LIMIT, "the JSON is longer than {}", formatted_bytes(kMaxJsonBytes));
  if (const auto offset = find_invalid_utf8(text)) {
    fail(SF_ERROR_ARGUMENT, "the JSON is not valid UTF-8 at byte {}", *offset);
  }
  DocumentBuilder builder;
  nlohmann::json::sax_parse(text, &builder);
  return builder.result();
}

}  // namespace surefoot::grammar
