#include "grammar/answer_grammar.h"

#include <algorithm>

#include "base/unicode.h"

namespace surefoot::grammar {
namespace {

Schema schema_for(std::string_view owner, std::string_view text, RootType root, Effort& effort) {
  try {
    return compile_schema(text, root, effort);
  } catch (const Error& error) {
    fail(error.status(), "in {}, {}", owner, error.what());
  }
}

// Templates put a name between quotes as it is.
void check_tool(const Tool& tool) {
  const auto needs_escape = [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; };
  if (tool.name.empty() || find_invalid_utf8(tool.name) || std::ranges::any_of(tool.name, needs_escape)) {
    fail(SF_ERROR_ARGUMENT, "a tool's name must be UTF-8 and not empty, with no quote, backslash or control character");
  }
  if (tool.name.size() > kMaxToolNameBytes) {
    fail(SF_ERROR_LIMIT, "a tool's name is longer than {} bytes", kMaxToolNameBytes);
  }
  if (const auto offset = find_invalid_utf8(tool.description.value_or(""))) {
    fail(SF_ERROR_ARGUMENT, "the description of the tool \"{}\" is not valid UTF-8 at byte {}", tool.name, *offset);
  }
}

}  // namespace

bool AnswerOptions::constrains() const {
  if (tools.size() > kMaxTools) fail(SF_ERROR_LIMIT, "there are more than {} tools", kMaxTools);
  for (const Tool& tool : tools) {
    check_tool(tool);
    if (std::ranges::count(tools, tool.name, &Tool::name) > 1) {
      fail(SF_ERROR_ARGUMENT, "two tools have the name \"{}\"", tool.name);
    }
  }
  if (required_tool && std::ranges::count(tools, *required_tool, &Tool::name) == 0) {
    fail(SF_ERROR_ARGUMENT, "the required tool \"{}\" is not among the tools", *required_tool);
  }
  if (required_tool && tool_choice == ToolChoice::kNone) {
    fail(SF_ERROR_ARGUMENT, "a tool is required, but the tool choice is none");
  }
  if (tools.empty() && tool_choice == ToolChoice::kRequired) {
    fail(SF_ERROR_ARGUMENT, "a tool call is required, but there are no tools");
  }
  return json_schema || !tools.empty();
}

AnswerGrammar::AnswerGrammar(const AnswerOptions& options, CallSyntax call_syntax)
    : may_answer(!options.required_tool && options.tool_choice != ToolChoice::kRequired) {
  Effort effort;
  if (options.json_schema) schema = schema_for("the JSON schema", *options.json_schema, RootType::kAny, effort);
  for (const Tool& tool : options.tools) {
    const std::string owner = formatted("the parameters of the tool \"{}\"", tool.name);
    Schema parameters = schema_for(owner, tool.parameters, RootType::kObject, effort);
    if (options.required_tool.value_or(tool.name) == tool.name) tools.push_back({tool.name, std::move(parameters)});
  }
  if (tools.empty()) return;

  syntax = std::move(call_syntax);
  if (takes_text()) marker = syntax.marker();
  if (options.tool_choice != ToolChoice::kNone) {
    max_calls = options.max_tool_calls > 0 ? options.max_tool_calls : Count::kUnlimited;
    if (syntax.between.empty() || (options.required_tool && options.max_tool_calls == 0)) max_calls = 1;
  }
  spell_calls();
}

uint32_t AnswerGrammar::spell(uint32_t node, std::string_view text) {
  for (const char byte : text) {
    const auto edge = std::ranges::find(nodes[node].edges, byte, &std::pair<char, uint32_t>::first);
    if (edge != nodes[node].edges.end()) {
      node = edge->second;
    } else {
      node = nodes[node].edges.emplace_back(byte, static_cast<uint32_t>(nodes.size())).second;
      nodes.emplace_back();
    }
  }
  return node;
}

void AnswerGrammar::spell_calls() {
  nodes.resize(kAfterLastCall + 1);
  after_marker = spell(kFirstCall, marker);
  for (const uint32_t root : {kAfterCall, kAfterLastCall}) {
    const uint32_t end = spell(root, syntax.closing);
    nodes[end].accepts = true;
  }
  std::vector<uint32_t> before_names{spell(kFirstCall, syntax.opening)};
  if (!syntax.between.empty()) before_names.push_back(spell(kAfterCall, syntax.between));
  const std::string_view middle = syntax.middle;
  for (const uint32_t before : before_names) {
    for (uint32_t index = 0; index < tools.size(); ++index) {
      const uint32_t named = spell(spell(before, tools[index].name), middle.substr(0, 1));
      const uint32_t end = spell(named, middle.substr(1));
      nodes[named].commits = true;
      nodes[end].tool = index;
    }
  }
}

}  // namespace surefoot::grammar
