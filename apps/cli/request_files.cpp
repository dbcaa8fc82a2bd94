#include "cli/request_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>

#include "cli/input.h"
#include "cli/json.h"
#include "cli/system.h"

namespace surefoot::cli {
namespace {

constexpr int kMaxRequestNesting = 256;  // Copying and printing a value recurse.

// A value, and how a message names it.
struct Located {
  Json json;
  std::string place;

  [[noreturn]] void refuse(std::string_view fault) const {
    throw std::runtime_error(fmt::format("{} {}", place, fault));
  }

  void require(bool holds, std::string_view kind) const {
    if (!holds) refuse(fmt::format("must be {}, and is a JSON {}", kind, json.type_name()));
  }

  // Clients of OpenAI's API write null for what is absent.
  [[nodiscard]] bool has(const char* key) const { return json.contains(key) && !json[key].is_null(); }

  Located operator[](const char* key) const {
    if (!has(key)) refuse(fmt::format("lacks \"{}\"", key));
    return {json[key], fmt::format("\"{}\" of {}", key, place)};
  }

  [[nodiscard]] std::string text() const {
    require(json.is_string(), "a string");
    std::string value = json.get<std::string>();
    if (value.find('\0') != std::string::npos) refuse("holds a NUL character");
    return value;
  }

  template <class Read>
  [[nodiscard]] auto items(std::string_view noun, const Read& read) const {
    require(json.is_array(), fmt::format("an array of {}s", noun));
    std::vector<decltype(read(*this))> all;
    all.reserve(json.size());
    for (const Json& item : json) all.push_back(read({item, fmt::format("{} {} of {}", noun, all.size() + 1, place)}));
    return all;
  }

  // A misspelt key would otherwise go unnoticed.
  void allow_only(std::initializer_list<std::string_view> keys) const {
    require(json.is_object(), "an object");
    for (const auto& member : json.items()) {
      if (member.value().is_null() || std::ranges::find(keys, member.key()) != keys.end()) continue;
      refuse(fmt::format("has \"{}\", which is none of: {}", member.key(), fmt::join(keys, ", ")));
    }
  }
};

struct RequestText {
  std::string text;
  std::string name;
};

RequestText request_text(const std::string& argument, const char* option) {
  const size_t start = argument.find_first_not_of(" \t\r\n");
  std::error_code absent;
  if (start != std::string::npos && (argument[start] == '{' || argument[start] == '[')) {
    check_utf8(argument, option);
    if (!std::filesystem::exists(as_path(argument), absent)) return {argument, option};
  }
  return {read_text(argument), argument == "-" ? "standard input" : argument};
}

Located parse_request(const RequestText& source) try {
  const auto limit_nesting = [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth <= kMaxRequestNesting) return true;
    throw std::runtime_error(fmt::format("{} is nested deeper than the limit of {}", source.name, kMaxRequestNesting));
  };
  if (source.text.empty()) throw std::runtime_error(source.name + " is empty");
  return {Json::parse(source.text, limit_nesting), source.name};
} catch (const Json::exception& error) {
  const std::string_view cause = error.what();  // It starts with the exception's id, in brackets.
  throw std::runtime_error(fmt::format("{} is not JSON:{}", source.name, cause.substr(cause.find(']') + 1)));
}

// OpenAI's chat API puts the fields inside "function", and its other APIs beside "type".
Located function_of(Located entry) {
  entry.require(entry.json.is_object(), "an object");
  if (entry.has("type") && entry["type"].text() != "function") entry["type"].refuse("must be \"function\"");
  entry.json.erase("type");
  if (!entry.has("function")) return entry;
  const Located inner = entry["function"];
  inner.require(inner.json.is_object(), "an object");
  entry.json.erase("function");
  entry.json.update(inner.json);
  return entry;
}

Tool tool_of(const Located& entry) {
  const Located function = function_of(entry);
  function.allow_only({"name", "description", "parameters", "strict"});  // Arguments always fit, strict or not.
  Tool tool{function["name"].text()};
  if (function.has("description")) tool.description = function["description"].text();
  if (function.has("parameters")) tool.parameters = function["parameters"].json.dump();
  return tool;
}

// On one line, with a space after each colon and comma. Some templates show the text as it is.
std::string as_models_write(const Json& value) {
  std::string text;
  for (const char byte : value.dump(0)) {
    if (byte != '\n' || text.ends_with(',')) text += byte == '\n' ? ' ' : byte;
  }
  return text;
}

ToolCall tool_call_of(const Located& entry) {
  const Located function = function_of(entry);
  function.allow_only({"id", "name", "arguments"});
  const Located given = function["arguments"];
  std::string arguments = given.json.is_object() ? as_models_write(given.json) : given.text();
  const Located parsed = parse_request({arguments, given.place});
  parsed.require(parsed.json.is_object(), "an object");
  return {function["id"].text(), function["name"].text(), std::move(arguments)};
}

std::string text_of_part(const Located& part) {
  if (part["type"].text() != "text") part["type"].refuse("must be \"text\"");
  return part["text"].text();
}

Message message_of(Located entry) {
  entry.require(entry.json.is_object(), "an object");
  Message message{entry["role"].text()};
  if (message.role == "developer") message.role = "system";
  if (message.role == "tool") {
    entry.json.erase("name");  // The call gives it.
    entry.allow_only({"role", "content", "tool_call_id"});
    if (entry.has("tool_call_id")) message.tool_call_id = entry["tool_call_id"].text();
  } else if (message.role == "assistant") {
    entry.allow_only({"role", "content", "tool_calls", "reasoning_content"});
    if (entry.has("reasoning_content")) message.thinking = entry["reasoning_content"].text();
    if (entry.has("tool_calls")) message.tool_calls = entry["tool_calls"].items("call", tool_call_of);
  } else if (message.role == "system" || message.role == "user") {
    entry.allow_only({"role", "content"});
  } else {
    entry["role"].refuse(fmt::format("must be system, user, assistant or tool, not \"{}\"", message.role));
  }
  if (!entry.has("content") && !message.tool_calls.empty()) return message;
  const Located content = entry["content"];
  message.text =
      content.json.is_array() ? fmt::format("{}", fmt::join(content.items("part", text_of_part), "")) : content.text();
  return message;
}

}  // namespace

std::string read_schema(const std::string& argument) {
  RequestText source = request_text(argument, "--json-schema");
  const Located schema = parse_request(source);
  schema.require(schema.json.is_object() || schema.json.is_boolean(), "an object");
  // OpenAI's wrappers. Taken for a schema, the inner one would have only keywords that ask for nothing.
  if (schema.has("json_schema")) return schema["json_schema"]["schema"].json.dump();
  return schema.has("name") && schema.has("schema") ? schema["schema"].json.dump() : std::move(source.text);
}

std::vector<Tool> read_tools(const std::string& argument) {
  return parse_request(request_text(argument, "--tools")).items("tool", tool_of);
}

std::vector<Message> read_messages(const std::string& argument) {
  return parse_request(request_text(argument, "--messages")).items("message", message_of);
}

}  // namespace surefoot::cli
