// A Jinja template that renders as Python's jinja2 does under the settings of Hugging Face's transformers.
// docs/chat-templates.md lists the language and where it differs.
#pragma once

#include <string_view>

#include "text/jinja/limits.h"
#include "text/jinja/syntax.h"
#include "text/jinja/value.h"

namespace surefoot::jinja {

// Both calls fail with SF_ERROR_TEMPLATE or SF_ERROR_LIMIT. Any number of threads may render at once.
class Template {
 public:
  explicit Template(std::string_view source);

  [[nodiscard]] Text render(const Dictionary& variables, Allowance allowance = {}) const;

 private:
  Block program_;
};

}  // namespace surefoot::jinja
