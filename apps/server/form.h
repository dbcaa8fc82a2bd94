// multipart/form-data. cpp-httplib 0.11 has a parser, but one that refuses the unquoted names that .NET's clients send.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace surefoot::server {

struct FormPart {
  std::string name;
  std::string_view content;  // In the body. A file's own name is not kept, since nothing may depend on it.
};

// Throws Failure.
std::vector<FormPart> parse_form(std::string_view content_type, std::string_view body);

}  // namespace surefoot::server
