// JSON in and out. Members keep their order, since a schema's order is the order in which a model writes them.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace surefoot::server {

using Json = nlohmann::ordered_json;

// A request's body. Its nesting and its counts are checked before any memory is taken for them. Throws Failure.
Json parse_body(std::string_view text);

// On one line. What is not UTF-8 becomes U+FFFD.
std::string text_of(const Json& value);

// An object of one member.
Json member(const char* name, Json value);

}  // namespace surefoot::server
