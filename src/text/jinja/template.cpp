#include "text/jinja/template.h"

#include "text/jinja/builtins.h"
#include "text/jinja/evaluator.h"
#include "text/jinja/parser.h"

namespace surefoot::jinja {

Template::Template(std::string_view source) : program_(parse(source)) {}

Text Template::render(const Dictionary& variables, Allowance allowance) const {
  const Budget budget(allowance);
  Evaluator evaluator;
  try {
    return evaluator.run(program_, variables);
  } catch (const Refusal& refusal) {
    fail(SF_ERROR_TEMPLATE, "the chat template refused the conversation: {}", refusal.what());
  } catch (const Error& error) {
    fail(error.status(), "the chat template failed at line {}: {}", evaluator.line(), error.what());
  }
}

}  // namespace surefoot::jinja
