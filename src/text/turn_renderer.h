// Runs a chat template on turns just as they are given, with the variables that transformers gives it.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "text/jinja/value.h"
#include "text/message.h"

namespace surefoot {

namespace jinja {
class Template;
}

// A message as the template sees it. Its text may hold markup of the library's.
struct Turn {
  Role role;
  jinja::Text text;
  jinja::Dictionary fields{};  // Beside `role` and `content`, or in their place.
};

struct TemplateVariables {
  std::optional<bool> think;
  jinja::Value tools{};
  bool asks_for_reply = true;
};

class TurnRenderer {
 public:
  TurnRenderer(std::string_view source, std::string bos_token, std::string eos_token);
  ~TurnRenderer();

  [[nodiscard]] jinja::Text render(std::span<const Turn> turns, const TemplateVariables& variables = {}) const;

  // Nothing if the template refuses them, or fails on them.
  [[nodiscard]] std::optional<jinja::Text> try_render(std::span<const Turn> turns,
                                                      const TemplateVariables& variables = {}) const;

 private:
  std::unique_ptr<const jinja::Template> template_;
  std::string bos_token_;
  std::string eos_token_;
};

}  // namespace surefoot
