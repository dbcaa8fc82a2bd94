// A request's failure, as OpenAI's API words it.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace surefoot::server {

struct Failure : std::runtime_error {
  // `parameter` is the field at fault, such as "messages[0].content". Empty is none.
  Failure(int http_status, std::string stable_code, const std::string& message, std::string parameter = {})
      : std::runtime_error(message), status(http_status), code(std::move(stable_code)), param(std::move(parameter)) {}

  // {"error": {"message", "type", "param", "code"}}
  [[nodiscard]] std::string json() const;

  int status;
  std::string code;
  std::string param;
};

// What the exception that is being handled means to a client.
Failure current_failure();

}  // namespace surefoot::server
