// How tools, their calls and their results are put to one chat template. Where the template has no place for them,
// they are written into the text of its turns.
#pragma once

#include <span>
#include <vector>

#include "text/call_syntax.h"
#include "text/turn_renderer.h"

namespace surefoot {

struct ToolStyle {
  enum class Listing {
    kVariable,     // `tools`
    kSystemField,  // The system message's `tools`, as JSON text.
    kSystemText,   // The library describes them, and how to call them.
  };

  Listing listing = Listing::kSystemText;
  CallSyntax syntax;
  bool shows_calls = false;    // From `tool_calls`. Then it shows results too.
  bool shows_results = false;  // From the role "tool".
  // What it needs of `tool_calls`.
  bool wants_no_content = false;  // None, and not an empty string.
  bool wants_json_text = false;   // For the arguments.
  bool wants_short_ids = false;   // As short_id() makes.
};

struct TemplateInput {
  std::vector<Turn> turns;
  jinja::Value tools;
};

// Nothing that came from `messages` or `tools` is markup.
TemplateInput template_input(std::span<const Message> messages, std::span<const Tool> tools, const ToolStyle& style);

}  // namespace surefoot
