// What a conversation is made of.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace surefoot {

enum class Role { kSystem, kUser, kAssistant, kTool };

struct Tool {
  std::string name;
  std::optional<std::string> description;
  std::string parameters;  // The JSON schema of an object.
};

struct ToolCall {
  std::string id;
  std::string name;
  std::string arguments;  // A JSON object.
};

struct Message {
  Role role;
  std::string text;
  std::vector<ToolCall> calls{};  // An assistant's.
  std::string call_id{};          // Of the call that a tool's message answers. It may be empty.
  std::string thinking{};         // What led to the calls.
};

}  // namespace surefoot
