#include "cli/json_object.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/json.h"
#include "cli/output.h"

namespace surefoot::cli {
namespace {

template <class Value>
Json convert(const Value& value) {
  return value;
}

Json convert(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

Json convert(const Figures& figures) {
  Json object;
  for (const auto& [name, number] : figures) object[name] = number;
  return object;
}

Json convert(const std::vector<Event>& events) { return json_of(events); }

Json convert(const Score& score) {
  return {{"token", score.token},
          {"text", score.bytes},
          {"bytes", std::vector<uint8_t>(score.bytes.begin(), score.bytes.end())},
          {"log_probability", score.log_probability}};
}

Json convert(const std::vector<Score>& scores) {
  Json list = Json::array();
  for (const Score& score : scores) {
    Json& alternatives = list.emplace_back(convert(score))["alternatives"] = Json::array();
    for (const Score& other : score.alternatives) alternatives.push_back(convert(other));
  }
  return list;
}

template <class Value>
std::string encoded(const Value& value) {
  std::string line = line_of(convert(value));
  line.pop_back();
  return line;
}

std::string encoded(const std::vector<ToolCall>& calls) {
  std::string list;
  for (const ToolCall& call : calls) list += (list.empty() ? "" : ",") + json_text(call);
  return "[" + list + "]";
}

}  // namespace

// The arguments stay as the model wrote them, since parsing would round their numbers.
std::string json_text(const ToolCall& call) {
  std::string arguments = call.arguments;
  std::ranges::replace_if(arguments, [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
  return fmt::format(R"({{"id":{},"name":{},"arguments":{}}})", encoded(call.id), encoded(call.name), arguments);
}

void print_json(const JsonMembers& members) {
  std::string object;
  for (const auto& [name, value] : members) {
    const std::string text = std::visit([](const auto& held) { return encoded(held); }, value);
    object += fmt::format(R"({}"{}":{})", object.empty() ? "" : ",", name, text);
  }
  print("{" + object + "}\n");
}

}  // namespace surefoot::cli
