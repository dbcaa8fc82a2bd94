// Renders templates for test_against_jinja2.py. Each line of standard input is {"template": ..., "variables": {...}},
// and gets a line that is {"text": ...} or {"error": ..., "is_limit": ...}.
#include <iostream>
#include <string>

#include "text/jinja/json.h"
#include "text/jinja/printing.h"
#include "text/jinja/template.h"

namespace surefoot::jinja {
namespace {

Dictionary answer(const Dictionary& request) {
  Dictionary reply;
  try {
    const Template parsed(request.find("template")->as_view());
    reply.set(Value::data("text"), parsed.render(request.find("variables")->as_dictionary()));
  } catch (const Error& error) {
    reply.set(Value::data("error"), Value::data(error.what()));
    reply.set(Value::data("is_limit"), Value::boolean(error.status() == SF_ERROR_LIMIT));
  }
  return reply;
}

void serve() {
  const JsonStyle style{
      .ensure_ascii = true, .item_separator = {",", Origin::kData}, .key_separator = {":", Origin::kData}};
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << to_json(answer(value_from_json(line).as_dictionary()), style).view() << '\n';
  }
}

}  // namespace
}  // namespace surefoot::jinja

int main() { surefoot::jinja::serve(); }
