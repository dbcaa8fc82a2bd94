#include "text/jinja/json.h"

#include <nlohmann/json.hpp>

#include "text/jinja/numbers.h"

namespace surefoot::jinja {
namespace {

using Json = nlohmann::json;

// Takes the parser's events, so that depth is checked on the way down and no second tree is built.
class Builder {
 public:
  explicit Builder(LongIntegers long_integers) : rounds_(long_integers == LongIntegers::kRounded) {}

  Value result() { return open_.front().front(); }

  bool null() { return add({}); }
  bool boolean(bool truth) { return add(Value::boolean(truth)); }
  bool number_integer(int64_t number) { return add(Value::integer(number)); }
  bool number_unsigned(uint64_t number) {
    if (number > INT64_MAX) return number_float(static_cast<double>(number), std::to_string(number));
    return number_integer(static_cast<int64_t>(number));
  }
  bool number_float(double number, const std::string& text) {
    // The parser offers a float for an integer that is too large, which would print with other digits.
    const std::optional<int64_t> whole = rounds_ ? std::nullopt : parse_integer(text, 10);
    return add(whole ? Value::integer(*whole) : Value::real(number));
  }
  bool string(const std::string& text) { return add(Value::data(text)); }
  bool key(const std::string& text) { return string(text); }
  static bool binary(const Json::binary_t& /*bytes*/) { return false; }

  bool start_array(size_t /*size*/) {
    if (open_.size() > kMaxValueDepth) fail(SF_ERROR_LIMIT, "the JSON nests more than {} levels deep", kMaxValueDepth);
    open_.emplace_back();
    return true;
  }
  bool start_object(size_t size) { return start_array(size); }
  bool end_array() { return add(close()); }
  bool end_object() {
    const List items = close();
    Dictionary dictionary;
    for (size_t index = 0; index < items.size(); index += 2) dictionary.set(items[index], items[index + 1]);
    return add(std::move(dictionary));
  }

  static bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) {
    fail(SF_ERROR_ARGUMENT, "the JSON is malformed at byte {}", position);
  }

 private:
  bool add(Value value) {
    open_.back().push_back(std::move(value));
    return true;
  }

  List close() {
    List items = std::move(open_.back());
    open_.pop_back();
    return items;
  }

  bool rounds_;
  std::vector<List> open_{1};  // The items so far of the whole, and of each open array or object.
};

}  // namespace

Value value_from_json(std::string_view json, LongIntegers long_integers) {
  Builder builder(long_integers);
  Json::sax_parse(json, &builder);
  return builder.result();
}

}  // namespace surefoot::jinja
