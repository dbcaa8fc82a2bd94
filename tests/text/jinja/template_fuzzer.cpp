// Parses and renders any bytes as a template, on a small allowance so that a slow input stands out.
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "text/jinja/json.h"
#include "text/jinja/template.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace surefoot;
  static const jinja::Value kVariables = jinja::value_from_json(R"({
      "messages": [{"role": "system", "content": " é\n"}, {"role": "user", "content": "<s>a b"},
                   {"role": "assistant", "content": null, "tool_calls": [{"function": {"arguments": {"a": 1.5}}}]}],
      "bos_token": "<s>", "eos_token": "</s>", "add_generation_prompt": true})");
  try {
    const jinja::Template parsed(std::string_view(reinterpret_cast<const char*>(data), size));
    const jinja::Text text = parsed.render(kVariables.as_dictionary(), {.steps = 100'000, .memory_bytes = 1 << 22});
    size_t covered = 0;
    for (const PromptPart& part : text.parts()) covered += part.text.size();
    if (covered != text.size() || text.characters() != jinja::count_characters(text.view())) std::abort();
  } catch (const Error& error) {
    if (error.status() != SF_ERROR_TEMPLATE && error.status() != SF_ERROR_LIMIT) std::abort();
  }
  return 0;
}
