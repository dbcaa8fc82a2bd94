// Serves schema_oracle.py. Each line of standard input is {"schema": TEXT, "texts": [...], "walks": COUNT}. It gets a
// line of words: the status, and then either the message, or for each text a 0 or a 1, and each random value.
// Messages and values are in hexadecimal.
#include <iostream>

#include "walks.h"

namespace surefoot::test {
namespace {

std::string hexadecimal(std::string_view bytes) {
  std::string digits;
  for (const uint8_t byte : bytes) digits += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  return digits;
}

std::string answer(const grammar::Json& request, std::mt19937& random) {
  grammar::Effort effort;
  const grammar::Schema schema = compile_schema(request.find("schema")->text, grammar::RootType::kAny, effort);
  std::string words = "0";
  for (const grammar::Json& text : request.find("texts")->items) words += matches(schema, text.text) ? " 1" : " 0";
  for (int walk = 0; walk < request.find("walks")->number; ++walk) {
    if (const std::optional<std::string> value = random_value(schema, random)) words += " " + hexadecimal(*value);
  }
  return words;
}

void serve() {
  std::mt19937 random(1);
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << answer(grammar::parse_json(line), random) << '\n';
    } catch (const Error& error) {
      std::cout << error.status() << ' ' << hexadecimal(error.what()) << '\n';
    }
  }
}

}  // namespace
}  // namespace surefoot::test

int main() { surefoot::test::serve(); }
